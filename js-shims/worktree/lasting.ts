// A branch that runs continue one after another. Each works on a fork of it, so a failed run leaves it as it was.

import { ask, command, despiteRaces, git, remoteOf } from './git.js'
import { close, create, merge, type Worktree } from './tree.js'

/** A worktree with the branch's work, with what others have pushed to it, and with what its base has gained. */
export function continueBranch(repo: string, branch: string, name: string, isPushed: boolean): Worktree {
  const checkout = { path: repo }
  if (git(checkout, ['worktree', 'list', '--porcelain']).split('\n').includes(`branch refs/heads/${branch}`)) {
    throw new Error(`the branch ${branch} is checked out, so a run cannot add to it`)
  }
  const heads = headsOf(repo, branch, isPushed)
  const tree = { ...create(repo, checkout, name, heads[0]), lasting: branch }
  // The base is noted once, as the checkout may be on any branch when a later run starts.
  const key = `branch.${branch}.loopBase`
  if (heads.length === 0 && tree.baseBranch) git(checkout, ['config', key, tree.baseBranch])
  const baseBranch = ask(checkout, ['config', '--get', key])
  try {
    mergeAll(tree, branch, [...heads, ...(baseBranch ? localHead(repo, baseBranch) : [])])
  } catch (error) {
    close(tree, 'unchanged', { warn: process.emitWarning })
    throw error
  }
  return { ...tree, baseBranch, baseRef: git(tree, ['rev-parse', 'HEAD']) }
}

/** Moves the branch on to a completed run's work. */
export function advance(tree: Worktree, branch: string, isPushed: boolean): void {
  mergeAll(tree, branch, headsOf(tree.repo, branch, isPushed))
  // A fetch moves it only forward, so what another run has added meanwhile is merged on the next try.
  const forward = ['fetch', '--quiet', '--no-tags', '--no-recurse-submodules', '.']
  despiteRaces(() => {
    mergeAll(tree, branch, localHead(tree.repo, branch))
    git({ path: tree.repo }, [...forward, `refs/heads/${tree.branch}:refs/heads/${branch}`])
  })
}

function mergeAll(tree: Worktree, branch: string, commits: string[]): void {
  for (const commit of commits) {
    const conflicts = merge(tree, commit)
    if (conflicts) {
      throw new Error(
        `the branch ${branch} conflicts with newer commits, in ${conflicts}. Mend it, or delete it to start afresh`,
      )
    }
  }
}

function localHead(repo: string, branch: string): string[] {
  return [ask({ path: repo }, ['rev-parse', '--verify', `refs/heads/${branch}`]) ?? []].flat()
}

/** The commits that the branch is at, here and on the remote. */
function headsOf(repo: string, branch: string, isPushed: boolean): string[] {
  if (!isPushed) return localHead(repo, branch)
  const [remote, ref] = [remoteOf(repo), `refs/heads/${branch}`]
  const [pushed] = command('git', ['ls-remote', remote, ref], repo).split('\t')
  if (pushed) command('git', ['fetch', '--quiet', remote, ref], repo)
  return [...localHead(repo, branch), ...(pushed ? [pushed] : [])]
}
