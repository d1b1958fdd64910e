// `onSuccess`: what becomes of a worktree when its run has completed.

import { join } from 'node:path'
import type { OnSuccess } from '../generated/engine.js'
import { LockedDirectory } from '../lock.js'
import type { Scope } from '../scope.js'
import { maskAnywhere } from '../secrets/secrets.js'
import { errorMessage } from '../values.js'
import { closingIn } from './enter.js'
import { ask, CommandError, command, git, letSignalsThrough, remoteOf } from './git.js'
import { advance } from './lasting.js'
import { type Closing, close, commit, hasChanges, hasLeftovers, locate, merge, reopen, type Worktree } from './tree.js'

/** About a minute. */
const MERGE_LOCK_TRIES = 2000

export interface FinishOptions {
  /** The commit message, and the title of a pull request. */
  title: string
  body?: string
}

/** Throws if something that `onSuccess` will need is missing. Call it before the run spends anything. */
export function checkOnSuccess(workdir: string, onSuccess: OnSuccess): void {
  const { repo } = locate(workdir)
  if (onSuccess === 'keep') return
  if (!ask({ path: repo }, ['symbolic-ref', '--quiet', 'HEAD']))
    throw new Error(`"onSuccess: ${onSuccess}" needs ${repo} to be on a branch`)
  if (onSuccess === 'merge') return
  remoteOf(repo)
  try {
    command('gh', ['auth', 'status'], repo)
  } catch (error) {
    const advice =
      error instanceof CommandError ? 'signed in: run `gh auth login`' : 'installed: see https://cli.github.com'
    throw new Error(`"onSuccess: pr" needs gh to be ${advice}`, { cause: error })
  }
}

/** Commits a worktree's changes, and keeps, merges or proposes its branch. If that fails, both are left as they are. */
export function finishWorktree(tree: Worktree, onSuccess: OnSuccess, options: FinishOptions): Worktree {
  for (const stages = finishing(tree, onSuccess, maskAnywhere(options), { warn: process.emitWarning }); ; ) {
    const stage = stages.next()
    if (stage.done) return stage.value
  }
}

/** It yields before each merge, push and pull request. */
function* finishing(
  given: Worktree,
  onSuccess: OnSuccess,
  { title, body = '' }: FinishOptions,
  closing: Closing,
): Generator<void, Worktree> {
  const tree = reopen(given)
  if (!tree) throw new Error(`the worktree ${given.path} and its branch ${given.branch} are gone`)
  try {
    commit(tree, title)
    if (!hasChanges(tree) && !tree.url) return close(tree, 'unchanged', closing)
    if (tree.lasting) advance(tree, tree.lasting, onSuccess === 'pr')
    if (onSuccess === 'keep') return close(tree, 'kept', closing)
    yield
    if (onSuccess === 'merge') {
      mergeIntoCheckout(tree)
      return close(tree, 'merged', closing)
    }
    // With the checkout's own hooks, which no worker has touched, and which Git LFS needs.
    const branch = tree.lasting ?? tree.branch
    command('git', ['push', '--quiet', '--set-upstream', remoteOf(tree.repo), `refs/heads/${branch}`], tree.repo)
    yield
    return close({ ...tree, url: tree.url ?? propose({ ...tree, branch }, title, body) }, 'pr', closing)
  } catch (error) {
    throw new Error(
      `"onSuccess: ${onSuccess}" failed: ${errorMessage(error)}. The work is kept on the branch ${tree.branch}, in ${tree.path}`,
      { cause: error },
    )
  }
}

/** Finishes each worktree of a run. What a failed item left is kept on its own branch. */
export async function finishRun(scope: Scope, onSuccess: OnSuccess, loopName: string): Promise<void> {
  const options = scope.run.secrets.maskValue({
    title: `Add the work of the loop ${loopName}`,
    body: `Made by loop-sdk, from the loop "${loopName}".`,
  })
  // This comes before each thing that others would see.
  const unlessCancelled = async (): Promise<void> => {
    await letSignalsThrough()
    if (scope.aborted) throw new Error(`the run was stopped before "onSuccess: ${onSuccess}" was done`)
  }
  for (const [id, trees] of scope.run.worktrees) {
    const wanted = id ? 'keep' : onSuccess
    for (const tree of [...trees.values()]) {
      const closing = closingIn(scope, { id })
      if (!tree.outcome || (tree.outcome === 'kept' && wanted !== 'keep')) {
        for (const _ of finishing(tree, wanted, options, closing)) await unlessCancelled()
      } else if (hasLeftovers(tree)) close(tree, tree.outcome, { warn: closing.warn })
    }
  }
}

/** The real merge happens in the worktree, so all that the user's checkout ever sees is a fast-forward. */
function mergeIntoCheckout(tree: Worktree): void {
  const checkout = { path: tree.repo }
  // git changes the files before it finds that the branch has moved, so runs that merge at once must take turns.
  const turn = new LockedDirectory(join(git(checkout, ['rev-parse', '--absolute-git-dir']), 'loop-sdk-merge'))
  const rival = turn.lock(MERGE_LOCK_TRIES)
  if (rival) throw new Error(`process ${rival} is still merging into ${tree.repo}`)
  try {
    const branch = ask(checkout, ['symbolic-ref', '--quiet', '--short', 'HEAD'])
    if (!branch || branch !== (tree.baseBranch ?? branch))
      throw new Error(`${tree.repo} is no longer on ${tree.baseBranch ?? 'a branch'}`)
    if (git(checkout, ['--no-optional-locks', 'status', '--porcelain', '--untracked-files=no'])) {
      throw new Error(`${tree.repo} has uncommitted changes`)
    }
    const conflicts = merge(tree, `refs/heads/${branch}`)
    if (conflicts) throw new Error(`it conflicts with ${branch}, in ${conflicts}`)
    git(checkout, ['merge', '--quiet', '--ff-only', '--no-overwrite-ignore', `refs/heads/${tree.branch}`])
  } finally {
    turn.unlock()
  }
}

/** Gives the URL of the branch's pull request. */
function propose({ repo, branch, baseBranch }: Worktree, title: string, body: string): string {
  const base = baseBranch ? ['--base', baseBranch] : []
  try {
    const said = command('gh', ['pr', 'create', '--head', branch, ...base, '--title', title, '--body', body], repo)
    return said.trim().split('\n').at(-1) ?? ''
  } catch (error) {
    // An attempt that died may have opened it.
    const opened = /already exists:\s+(\S+)/.exec(errorMessage(error))?.[1]
    if (!opened) throw error
    return opened
  }
}
