// One worktree, with its branch.

import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join } from 'node:path'
import { randomName } from '../files.js'
import { errorMessage } from '../values.js'
import { ask, type Checkout, CommandError, despiteRaces, git, identity } from './git.js'
import type { Worktree } from './record.js'

export type { Worktree }

/** The repo that holds a directory, and the directory's place in it. */
export function locate(directory: string): { repo: string; prefix: string } {
  // It may exist only in the worktree.
  if (!existsSync(directory) && dirname(directory) !== directory) {
    const { repo, prefix } = locate(dirname(directory))
    return { repo, prefix: join(prefix, basename(directory)) }
  }
  try {
    const [repo = '', prefix = ''] = git({ path: directory }, ['rev-parse', '--show-toplevel', '--show-prefix']).split(
      '\n',
    )
    if (!ask({ path: repo }, ['rev-parse', '--verify', 'HEAD']))
      throw new Error(`a worktree needs a commit, and ${repo} has none`)
    return { repo, prefix }
  } catch (error) {
    throw error instanceof CommandError
      ? new Error(`a worktree needs a git repo, and ${directory} is not in one (${error.message})`)
      : error
  }
}

/** A new worktree of `repo`, at a revision of `from`. */
export function create(repo: string, from: Checkout, loopName: string, revision = 'HEAD'): Worktree {
  const name = `${
    loopName
      .replaceAll(/[^\w]+/g, '-')
      .replace(/^-|-$/g, '')
      .slice(0, 40) || 'run'
  }-${randomName()}`
  const path = join(homedir(), '.loopdeloop', 'worktrees', `${basename(repo)}-${name}`)
  const baseBranch = ask(from, ['symbolic-ref', '--quiet', '--short', 'HEAD'])
  const tree = { repo, path, branch: `loop/${name}`, baseRef: git(from, ['rev-parse', revision]), baseBranch }
  despiteRaces(() => git({ path: repo }, ['branch', '--no-track', tree.branch, tree.baseRef]))
  return checkOut(tree)
}

/** Gives a branch its directory again. Undefined if the branch is gone too. */
export function reopen(tree: Worktree): Worktree | undefined {
  if (!tree.outcome && existsSync(tree.path)) return tree
  if (!hasBranch(tree)) return undefined
  setAside(tree)
  return checkOut(tree)
}

function checkOut(tree: Worktree): Worktree {
  mkdirSync(dirname(tree.path), { recursive: true })
  despiteRaces(() => git({ path: tree.repo }, ['worktree', 'add', '--quiet', tree.path, tree.branch]))
  return { ...tree, outcome: undefined, gitDir: git({ path: tree.path }, ['rev-parse', '--absolute-git-dir']) }
}

/** Commits whatever has changed, and leaves it on the tree's branch even if a worker has switched to another. */
export function commit(tree: Worktree, message: string): void {
  if (git(tree, ['ls-files', '--unmerged'])) throw new Error(`${tree.path} has a merge that is not finished`)
  if (ask(tree, ['symbolic-ref', '--quiet', '--short', 'HEAD']) !== tree.branch) {
    if (ask(tree, ['merge-base', '--is-ancestor', tree.branch, 'HEAD']) === undefined) {
      throw new Error(`${tree.path} was switched away from ${tree.branch}, and lacks some of its commits`)
    }
    git(tree, ['checkout', '--quiet', '-B', tree.branch])
  }
  git(tree, ['add', '--all'])
  refuseNestedWork(tree)
  if (ask(tree, ['diff', '--cached', '--quiet']) === undefined)
    git(tree, [...identity(tree), 'commit', '--quiet', '--file=-'], message)
}

/** A commit holds only a pointer to a repo inside the tree, so work in one would go when the directory does. */
function refuseNestedWork(tree: Worktree): void {
  const links = git(tree, ['ls-files', '--stage', '-z'])
    .split('\0')
    .filter((entry) => entry.startsWith('160000 '))
  for (const name of links.map((entry) => entry.slice(entry.indexOf('\t') + 1))) {
    const inner = { path: join(tree.path, name) }
    if (!existsSync(inner.path) || readdirSync(inner.path).length === 0) continue
    const isClean = existsSync(join(inner.path, '.git')) && ask(inner, ['status', '--porcelain']) === ''
    const isPublished = (): boolean => ask(inner, ['rev-list', '-1', 'HEAD', '--not', '--remotes', '--tags']) === ''
    const isAsItWas = (): boolean =>
      ask(inner, ['rev-parse', 'HEAD']) === ask(tree, ['rev-parse', `${tree.baseRef}:${name}`])
    if (!isClean || !(isAsItWas() || (existsSync(join(tree.path, '.gitmodules')) && isPublished()))) {
      throw new Error(
        `${inner.path} is a repo of its own, with work that this branch cannot hold. Push or move that work, then resume`,
      )
    }
  }
}

export function hasChanges(tree: Worktree): boolean {
  return ask(tree, ['diff', '--quiet', tree.baseRef, 'HEAD', '--']) === undefined
}

/** Merges a revision into a worktree, or else leaves it as it was and gives what conflicts. */
export function merge(tree: Worktree, revision: string): string | undefined {
  try {
    git(tree, [...identity(tree), 'merge', '--quiet', '--ff', '--no-edit', revision])
    return undefined
  } catch (error) {
    const files = git(tree, ['diff', '--name-only', '--diff-filter=U'])
    ask(tree, ['merge', '--abort'])
    if (!files) throw error
    return files.split('\n').join(', ')
  }
}

/** Told what becomes of a worktree that is being closed. */
export interface Closing {
  /** Called before anything is removed, so that a resume knows that the work is done. */
  record?(closed: Worktree): void
  warn(message: string): void
}

/** Removes the directory, and the branch unless the outcome needs it. The work is safe by now, so a failure only warns. */
export function close(tree: Worktree, outcome: NonNullable<Worktree['outcome']>, { record, warn }: Closing): Worktree {
  const closed = { ...tree, branch: outcome === 'unchanged' ? tree.branch : (tree.lasting ?? tree.branch), outcome }
  record?.(closed)
  const repo = { path: tree.repo }
  const isSpare = tree.lasting ? tree.branch !== tree.lasting : outcome === 'unchanged' || outcome === 'merged'
  try {
    setAside(tree)
    if (isSpare && hasBranch(tree)) despiteRaces(() => git(repo, ['branch', '--delete', '--force', tree.branch]))
    rmSync(trashOf(tree), { recursive: true, force: true })
  } catch (error) {
    warn(`the clean-up failed, and you can delete ${trashOf(tree)} yourself: ${errorMessage(error)}`)
  }
  return closed
}

/** Whether a closed worktree still has files, because its clean-up failed or was killed. */
export function hasLeftovers(tree: Worktree): boolean {
  return existsSync(tree.path) || existsSync(trashOf(tree))
}

function trashOf(tree: Worktree): string {
  return `${tree.path}.trash`
}

/** Moves the directory away in one step. Deleting it in place could leave half, which looks like a worker's change. */
function setAside(tree: Worktree): void {
  if (existsSync(tree.path)) {
    mkdirSync(trashOf(tree), { recursive: true })
    renameSync(tree.path, join(trashOf(tree), randomName()))
  }
  // git remembers a directory that has gone, and refuses to remove one that it has already forgotten.
  despiteRaces(() => {
    if (tree.gitDir === undefined) ask({ path: tree.repo }, ['worktree', 'remove', '--force', tree.path])
    else if (existsSync(tree.gitDir)) git({ path: tree.repo }, ['worktree', 'remove', '--force', tree.path])
  })
}

function hasBranch({ repo, branch }: Worktree): boolean {
  return ask({ path: repo }, ['rev-parse', '--verify', `refs/heads/${branch}`]) !== undefined
}
