import type { BuiltPrompt } from '../../js-shims/generated/engine.js'
import { schedule, type UserCode } from '../../js-shims/run/host.js'
import { Context } from './context.js'

/** Puts one prompt to a worker through the scheduler, and gives its output. `drive` replaces the worker's driver. */
export function runPrompt(ctx: Context, request: BuiltPrompt, drive?: UserCode['drive']): Promise<string> {
  const scope = Context.scope(ctx)
  return schedule(scope, { drive }, (engine, host, caller) => engine.runPrompt(host, scope, caller, request))
}
