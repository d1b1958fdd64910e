// Doing a git job. `src/host/git.rs` says what each one gives, and `src/run/worktree/` decides which to ask for.

import { resolveWorkdir } from '../fs/workdir.js'
import type { GitJob } from '../generated/engine.js'
import type { RunServices } from '../run/run-services.js'
import { ask, currentBranch, git, headOf, type Operation, runAsync, runBlocking } from './command.js'
import { commit, fastForward, hasChanges, merge } from './commits.js'
import { checkRemote, fetchHead, openPullRequest, push } from './remote.js'
import { create, hasLeftovers, locate, remove, reopen, subdirectory } from './worktrees.js'

export function performGit(run: RunServices, job: GitJob): Promise<unknown> {
  return runAsync(operationOf(run, job))
}

export function performGitBlocking(run: RunServices, job: GitJob): unknown {
  return runBlocking(operationOf(run, job))
}

function* operationOf(run: RunServices, job: GitJob): Operation<unknown> {
  switch (job.op) {
    case 'locate':
      return yield* locate(resolveWorkdir(run.cwd, job.workdir), run.worktrees.open())
    case 'currentBranch':
      return yield* currentBranch({ path: job.repo })
    case 'checkRemote':
      return yield* checkRemote(job.repo)
    case 'create':
      return yield* create(job.repo, job.from, job.name, job.revision)
    case 'reopen':
      return yield* reopen(job.tree)
    case 'subdirectory':
      return subdirectory(job.tree, job.prefix, job.create)
    case 'remove':
      return yield* remove(job.tree, job.deleteBranch)
    case 'findLeftovers':
      return job.paths.filter(hasLeftovers)
    case 'commit':
      return yield* commit(job.tree, job.message)
    case 'hasChanges':
      return yield* hasChanges(job.tree)
    case 'head':
      return yield* git(job.tree, ['rev-parse', 'HEAD'])
    case 'merge':
      return yield* merge(job.tree, job.revision)
    case 'fastForward':
      return yield* fastForward(job.tree)
    case 'push':
      return yield* push(job.repo, job.branch)
    case 'openPullRequest':
      return yield* openPullRequest(job)
    case 'isCheckedOut': {
      const listed = yield* git({ path: job.repo }, ['worktree', 'list', '--porcelain'])
      return listed.split('\n').includes(`branch refs/heads/${job.branch}`)
    }
    case 'heads': {
      const pushed = job.remote ? yield* fetchHead(job.repo, job.branch) : undefined
      return [yield* headOf(job.repo, job.branch), pushed].filter(Boolean)
    }
    case 'notedBase': {
      const key = `branch.${job.branch}.loopBase`
      if (job.set) yield* git({ path: job.repo }, ['config', key, job.set])
      return yield* ask({ path: job.repo }, ['config', '--get', key])
    }
    case 'advance': {
      // A fetch moves a branch only forward.
      const refs = `refs/heads/${job.tree.branch}:refs/heads/${job.branch}`
      yield* git({ path: job.tree.repo }, ['fetch', '--quiet', '--no-tags', '--no-recurse-submodules', '.', refs])
      return undefined
    }
    default:
      return job satisfies never
  }
}
