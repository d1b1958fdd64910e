import { enterWorktree } from '../js-shims/worktree/enter.js'
import { Context } from './context.js'

export { WORKTREE_STATE_KEY } from '../js-shims/worktree/enter.js'
export { checkOnSuccess, type FinishOptions, finishWorktree } from '../js-shims/worktree/finish.js'
export type { Worktree, WorktreeCreatedEvent } from '../js-shims/worktree/record.js'

/** Gives `workdir`'s place in the run's worktree of its repo, which is made on first use. */
export function ensureWorktree(ctx: Context, workdir: string, loopName: string): string {
  return enterWorktree(Context.scope(ctx), workdir, loopName)
}
