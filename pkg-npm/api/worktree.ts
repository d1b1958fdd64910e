// Worktrees, for a program that runs loops and then finishes their work itself.

import type { Engine } from '../../js-shims/engine/engine.js'
import type { Caller, FinishOptions, OnSuccess, Worktree } from '../../js-shims/generated/engine.js'
import { performGitBlocking } from '../../js-shims/git/job.js'
import { rootScope } from '../../js-shims/platform/root-scope.js'
import { callBlocking } from '../../js-shims/run/host.js'
import type { Scope } from '../../js-shims/run/scope.js'
import { maskAnywhere } from '../../js-shims/secrets/secrets.js'
import { Emitter } from '../../js-shims/util/emitter.js'
import { Context } from '../runtime/context.js'

export type { FinishOptions, Worktree, WorktreeCreatedEvent } from '../../js-shims/generated/engine.js'
export { WORKTREE_STATE_KEY } from '../../js-shims/run/worktree-list.js'

/** Gives `workdir`'s place in the run's worktree of its repo, which is made on first use. */
export function ensureWorktree(ctx: Context, workdir: string, loopName: string): string {
  const scope = Context.scope(ctx)
  return withGit(scope, (engine, host, caller) => engine.enterWorktree(host, scope, caller, workdir, loopName))
}

/** Throws if something that `onSuccess` will need is missing. Call it before the run spends anything. */
export function checkOnSuccess(workdir: string, onSuccess: OnSuccess): void {
  const scope = rootScope({})
  withGit(scope, (engine, host, caller) => engine.checkOnSuccess(host, scope, caller, workdir, onSuccess))
}

/** Commits a worktree's changes, and keeps, merges or proposes its branch. If that fails, both are left as they are. */
export function finishWorktree(tree: Worktree, onSuccess: OnSuccess, options: FinishOptions): Worktree {
  const emitter = new Emitter()
  emitter.on('log', ({ message }: { message: string }) => console.warn(message))
  const [scope, description] = [rootScope({ emitter }), maskAnywhere(options)]
  return withGit(scope, (engine, host, caller) =>
    engine.finishWorktree(host, scope, caller, tree, onSuccess, description),
  )
}

function withGit<T>(scope: Scope, call: (engine: Engine, host: object, caller: Caller) => T): T {
  return callBlocking(scope, (job) => (job.kind === 'git' ? performGitBlocking(scope.run, job) : undefined), call)
}
