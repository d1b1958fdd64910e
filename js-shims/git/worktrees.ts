// Making, finding and removing worktrees.

import { existsSync, mkdirSync, realpathSync, renameSync, rmSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { homedir } from 'node:os'
import { basename, dirname, join, resolve, sep } from 'node:path'
import { ifExists, randomName } from '../fs/files.js'
import type { RepoLocation, Worktree } from '../generated/engine.js'
import { errorMessage } from '../util/values.js'
import { ask, CommandError, currentBranch, git, gitWithRetries, headOf, type Operation, wait } from './command.js'

/** `worktrees` are the run's own. */
export function* locate(directory: string, worktrees: Worktree[]): Operation<RepoLocation> {
  const { repo, prefix } = yield* repoOf(directory)
  // git follows links, as in a home directory that is one, and writes `/` on Windows too.
  const real = (path: string): string => `${ifExists(() => realpathSync.native(path)) ?? path}${sep}`
  const top = real(repo)
  const isInWorktree = worktrees.some(({ path }) => top.startsWith(real(path)))
  return { directory, repo, prefix, exists: existsSync(directory), isInWorktree }
}

function* repoOf(directory: string): Operation<Pick<RepoLocation, 'repo' | 'prefix'>> {
  // It may exist only in the worktree.
  if (!existsSync(directory) && dirname(directory) !== directory) {
    const { repo, prefix } = yield* repoOf(dirname(directory))
    return { repo, prefix: join(prefix, basename(directory)) }
  }
  try {
    const place = yield* git({ path: directory }, ['rev-parse', '--show-toplevel', '--show-prefix'])
    const [repo = '', prefix = ''] = place.split('\n')
    if (yield* ask({ path: repo }, ['rev-parse', '--verify', 'HEAD'])) return { repo, prefix }
    throw new Error(`a worktree needs a commit, and ${repo} has none`)
  } catch (error) {
    throw error instanceof CommandError
      ? new Error(`a worktree needs a git repo, and ${directory} is not in one (${error.message})`)
      : error
  }
}

export function* create(
  repo: string,
  parent: Worktree | null,
  loopName: string,
  revision: string,
): Operation<Worktree> {
  const from = parent ?? { path: repo }
  const slug = loopName.replaceAll(/[^\w]+/g, '-').replace(/^-|-$/g, '')
  const name = `${slug.slice(0, 40) || 'run'}-${randomName()}`
  const path = join(homedir(), '.loopdeloop', 'worktrees', `${basename(repo)}-${name}`)
  const [baseBranch, baseRef] = [yield* currentBranch(from), yield* git(from, ['rev-parse', revision])]
  const tree = { repo, path, branch: `loop/${name}`, baseRef, baseBranch }
  yield* gitWithRetries({ path: repo }, ['branch', '--no-track', tree.branch, baseRef])
  return yield* checkOut(tree)
}

export function* reopen(tree: Worktree): Operation<Worktree | undefined> {
  if (!tree.outcome && existsSync(tree.path)) return tree
  if (!(yield* headOf(tree.repo, tree.branch))) return undefined
  yield* setAside(tree)
  return yield* checkOut(tree)
}

function* checkOut(tree: Worktree): Operation<Worktree> {
  mkdirSync(dirname(tree.path), { recursive: true })
  yield* gitWithRetries({ path: tree.repo }, ['worktree', 'add', '--quiet', tree.path, tree.branch])
  return { ...tree, outcome: undefined, gitDir: yield* git({ path: tree.path }, ['rev-parse', '--absolute-git-dir']) }
}

export function subdirectory(tree: Worktree, prefix: string, create: boolean): string {
  const path = resolve(tree.path, prefix)
  // A worktree that has been deleted must not come back empty, which would look like a change.
  if (create && existsSync(tree.path)) mkdirSync(path, { recursive: true })
  return path
}

export function* remove(tree: Worktree, deleteBranch: boolean): Operation {
  const [trash, how] = [trashOf(tree.path), { recursive: true, force: true }]
  try {
    yield* setAside(tree)
    if (deleteBranch && (yield* headOf(tree.repo, tree.branch)))
      yield* gitWithRetries({ path: tree.repo }, ['branch', '--delete', '--force', tree.branch])
    yield* wait({ blocking: () => rmSync(trash, how), async: () => rm(trash, how) })
  } catch (error) {
    throw new Error(`the clean-up failed, and you can delete ${trash} yourself: ${errorMessage(error)}`)
  }
}

export function hasLeftovers(path: string): boolean {
  return existsSync(path) || existsSync(trashOf(path))
}

function trashOf(path: string): string {
  return `${path}.trash`
}

/** Moves the directory away in one step. Deleting it in place could leave half, which looks like a worker's change. */
function* setAside({ repo, path, gitDir }: Worktree): Operation {
  if (existsSync(path)) {
    mkdirSync(trashOf(path), { recursive: true })
    renameSync(path, join(trashOf(path), randomName()))
  }
  // git remembers a directory that has gone, and refuses to remove one that it has already forgotten.
  const forget = ['worktree', 'remove', '--force', path]
  if (gitDir === undefined) yield* ask({ path: repo }, forget)
  else if (existsSync(gitDir)) yield* gitWithRetries({ path: repo }, forget)
}
