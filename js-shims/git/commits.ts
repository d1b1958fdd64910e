// Committing and merging.

import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import type { FastForward, Worktree } from '../generated/engine.js'
import { LockedDirectory } from '../process/lock.js'
import { ask, type Checkout, currentBranch, git, type Operation, pause } from './command.js'

/** About a minute. */
const MERGE_LOCK_TRIES = 2000

/** Commits whatever has changed, and leaves it on the tree's branch even if a worker has switched to another. */
export function* commit(tree: Worktree, message: string): Operation {
  if (yield* git(tree, ['ls-files', '--unmerged'])) throw new Error(`${tree.path} has a merge that is not finished`)
  if ((yield* currentBranch(tree)) !== tree.branch) {
    if (!(yield* isAncestor(tree, tree.branch, 'HEAD')))
      throw new Error(`${tree.path} was switched away from ${tree.branch}, and lacks some of its commits`)
    yield* git(tree, ['checkout', '--quiet', '-B', tree.branch])
  }
  yield* git(tree, ['add', '--all'])
  yield* refuseNestedWork(tree)
  if ((yield* ask(tree, ['diff', '--cached', '--quiet'])) === undefined)
    yield* git(tree, [...(yield* identity(tree)), 'commit', '--quiet', '--file=-'], message)
}

/** A commit holds only a pointer to a repo inside the tree, so work in one would go when the directory does. */
function* refuseNestedWork(tree: Worktree): Operation {
  const entries = (yield* git(tree, ['ls-files', '--stage', '-z'])).split('\0')
  for (const entry of entries.filter((it) => it.startsWith('160000 '))) {
    const name = entry.slice(entry.indexOf('\t') + 1)
    const path = join(tree.path, name)
    if (!existsSync(path) || readdirSync(path).length === 0 || (yield* isKeptElsewhere(tree, name))) continue
    throw new Error(
      `${path} is a repo of its own, with work that this branch cannot hold. Push or move that work, then resume`,
    )
  }
}

/** Whether a nested repo is clean, and either as it was or a submodule whose commits have been pushed. */
function* isKeptElsewhere(tree: Worktree, name: string): Operation<boolean> {
  const inner = { path: join(tree.path, name) }
  if (!existsSync(join(inner.path, '.git')) || (yield* ask(inner, ['status', '--porcelain'])) !== '') return false
  const before = yield* ask(tree, ['rev-parse', `${tree.baseRef}:${name}`])
  if ((yield* ask(inner, ['rev-parse', 'HEAD'])) === before) return true
  if (!existsSync(join(tree.path, '.gitmodules'))) return false
  return (yield* ask(inner, ['rev-list', '-1', 'HEAD', '--not', '--remotes', '--tags'])) === ''
}

export function* hasChanges(tree: Worktree): Operation<boolean> {
  return (yield* ask(tree, ['diff', '--quiet', tree.baseRef, 'HEAD', '--'])) === undefined
}

/** Merges a revision into a worktree, or else leaves it as it was and gives the files that conflict. */
export function* merge(tree: Worktree, revision: string): Operation<string[]> {
  try {
    yield* git(tree, [...(yield* identity(tree)), 'merge', '--quiet', '--ff', '--no-edit', revision])
    return []
  } catch (error) {
    const files = yield* git(tree, ['diff', '--name-only', '--diff-filter=U'])
    yield* ask(tree, ['merge', '--abort'])
    if (!files) throw error
    return files.split('\n')
  }
}

export function* fastForward(tree: Worktree): Operation<FastForward> {
  const [checkout, work] = [{ path: tree.repo }, `refs/heads/${tree.branch}`]
  // git changes the files before it finds that the branch has moved, so runs that merge at once must take turns.
  const turn = new LockedDirectory(join(yield* git(checkout, ['rev-parse', '--absolute-git-dir']), 'loop-sdk-merge'))
  for (let tries = 1, rival = turn.tryLock(); rival; tries++, rival = turn.tryLock()) {
    if (tries === MERGE_LOCK_TRIES) throw new Error(`process ${rival} is still merging into ${tree.repo}`)
    yield* pause(10 + Math.random() * 40)
  }
  try {
    const branch = yield* currentBranch(checkout)
    if (!branch || branch !== (tree.baseBranch ?? branch)) return 'otherBranch'
    if (yield* git(checkout, ['--no-optional-locks', 'status', '--porcelain', '--untracked-files=no'])) return 'dirty'
    if (!(yield* isAncestor(checkout, 'HEAD', work))) return { diverged: branch }
    yield* git(checkout, ['merge', '--quiet', '--ff-only', '--no-overwrite-ignore', work])
    return 'done'
  } finally {
    turn.unlock()
  }
}

function* isAncestor(checkout: Checkout, older: string, newer: string): Operation<boolean> {
  return (yield* ask(checkout, ['merge-base', '--is-ancestor', older, newer])) !== undefined
}

/** Flags that let git commit on a machine where nobody has told it who they are. */
function* identity(checkout: Checkout): Operation<string[]> {
  const isKnown = yield* ask(checkout, ['var', 'GIT_COMMITTER_IDENT'])
  return isKnown ? [] : ['-c', 'user.name=loop-sdk', '-c', 'user.email=loop-sdk@localhost']
}
