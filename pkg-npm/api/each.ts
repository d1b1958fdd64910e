import { schedule } from '../../js-shims/run/host.js'
import type { Scope, Vars } from '../../js-shims/run/scope.js'
import { Context } from '../runtime/context.js'
import type { Loop } from './loop.js'

/** An object with `subtypes` stands for one round per subtype. Anything else is one round. */
export type Item = string | { type: string; subtypes?: string[] }

export interface EachOptions {
  /** Go on after an item fails. Its result is null, and the run's log counts it. */
  continueOnError?: boolean
}

/** Calls `fn` for each item in turn, with `ctx.vars.item` set, and gives the results. */
export async function each<Result>(
  ctx: Context,
  items: Iterable<unknown>,
  fn: (ctx: Context) => Result,
  { continueOnError = false }: EachOptions = {},
): Promise<(Awaited<Result> | null)[]> {
  const rounds = [...items].flatMap(roundsOf)
  const round = (scope: Scope): Result => {
    const { subtype } = rounds[scope.bound('_index') as number] ?? {}
    if (subtype !== undefined) scope.bind('subtype', subtype)
    return fn(Context.of(scope))
  }
  const scope = Context.scope(ctx)
  const values = rounds.map(({ item }) => item)
  return schedule(scope, { function: round }, (engine, host, caller) =>
    engine.runEach(host, scope, caller, values, continueOnError),
  )
}

function roundsOf(item: unknown): { item: unknown; subtype?: string }[] {
  const { type, subtypes } = (item ?? {}) as Partial<Exclude<Item, string>>
  if (type === undefined || !Array.isArray(subtypes)) return [{ item }]
  return subtypes.length > 0 ? subtypes.map((subtype) => ({ item: type, subtype })) : [{ item: type }]
}

/** Runs a loop inside a step, on the same state and with more vars. It throws what a failed step threw. */
export async function subloop(ctx: Context, loop: Loop, vars: Vars = {}): Promise<void> {
  return loop.runWith(ctx.fork(vars))
}

export { subloop as sub }
