// Acts on the world that happen once, however often their step runs.

import { withEngine } from '../../js-shims/engine/engine.js'
import type { EffectTurn } from '../../js-shims/generated/engine.js'
import type { EffectRecord } from '../../js-shims/journal/records.js'
import type { Scope } from '../../js-shims/run/scope.js'
import { errorMessage } from '../../js-shims/util/values.js'
import { Context } from './context.js'
import { type Key, keyOf, placeOf } from './keys.js'

/** Pass `key` on to the service as its idempotency key: a crash in the middle of the call means a second call. */
export type EffectFn<Result = unknown> = (ctx: Context, key: string) => Result | Promise<Result>
export type EffectCompensation<Result = unknown> = (result: Result, ctx: Context, key: string) => unknown

export interface EffectOptions<Result = unknown> {
  /** Effects with one key are one effect. The default is the name, with the item or the subloop's vars if any. */
  key?: Key
  /** Undoes the effect, if the run fails under `compensateOnError`. */
  compensate?: EffectCompensation<Result>
}

/** Calls `fn` unless it has completed under this key before. Either way the result is stored under `name`. */
export async function effect<Result>(
  ctx: Context,
  name: string,
  fn: EffectFn<Result>,
  options: EffectOptions<Result> = {},
): Promise<Result> {
  const scope = Context.scope(ctx)
  if (scope.run.interceptor?.isMock) {
    const mocked = await scope.run.interceptor.perform(
      scope,
      { kind: 'action', action: 'effect', step: '{}' },
      () => {},
    )
    ctx.set(name, mocked)
    return mocked as Result
  }
  const { running, compensations } = scope.run.effectsAndWaits
  const key = await keyOf(ctx, name, options.key ?? (scope.bindings.length > 0 ? `${name}@${placeOf(scope)}` : name))
  const { compensate } = options
  if (compensate) compensations.set(key, (result, serviceKey) => compensate(result, ctx, serviceKey))
  const once = running.get(key) ?? perform(scope, name, key, (serviceKey) => fn(ctx, serviceKey))
  running.set(key, once)
  const result = await once.finally(() => running.delete(key))
  ctx.set(name, result)
  return result as Result
}

function turn({ run }: Scope, key: string): EffectTurn {
  return withEngine((engine) => engine.effectTurn(key, run.effectsAndWaits.effects.get(key)))
}

async function perform(scope: Scope, name: string, key: string, act: (key: string) => unknown): Promise<unknown> {
  const { effectsAndWaits } = scope.run
  if (turn(scope, key).next === 'compensate') {
    const undo = effectsAndWaits.compensations.get(key)
    if (!undo) throw new Error(`the compensation of the effect "${name}" did not finish, and it has none any more`)
    await compensate(scope, key, undo)
  }
  const { next, round, key: serviceKey } = turn(scope, key)
  if (next === 'reuse') {
    const { result, resultLost } = effectsAndWaits.effects.get(key) ?? {}
    if (resultLost) Context.of(scope).log(`the effect "${name}" has happened, but its result could not be saved`)
    return result
  }

  const record: EffectRecord = {
    name,
    status: 'started',
    startedAt: new Date().toISOString(),
    ...(round > 1 && { round }),
  }
  if (effectsAndWaits.compensations.has(key)) record.compensable = true
  if (scope.step) {
    const { id, path, kind } = scope.step.entry
    record.step = { id, path, kind }
    scope.step.acted = true
  }
  effectsAndWaits.setEffect(key, record)
  const result = await act(serviceKey)
  const completed: EffectRecord = {
    ...record,
    status: 'completed',
    completedAt: new Date().toISOString(),
    order: effectsAndWaits.nextOrder(),
  }
  try {
    effectsAndWaits.setEffect(key, { ...completed, result })
  } catch (error) {
    // It has happened all the same, and must not happen again.
    effectsAndWaits.setEffect(key, { ...completed, resultLost: true })
    effectsAndWaits.unsavedResults.set(key, result)
    throw error
  }
  return result
}

async function compensate(scope: Scope, key: string, undo: (result: never, key: string) => unknown): Promise<void> {
  const { effectsAndWaits, journal } = scope.run
  const record = effectsAndWaits.effects.get(key) as EffectRecord
  const { key: serviceKey } = turn(scope, key)
  // First, so that whatever happens next, a resume comes back to this effect.
  if (record.step) journal?.append({ type: 'compensation', name: record.name, step: record.step })
  const startedAt = new Date().toISOString()
  effectsAndWaits.setEffect(key, { ...record, compensation: { status: 'started', startedAt } })
  await undo((record.result ?? effectsAndWaits.unsavedResults.get(key)) as never, serviceKey)
  const completedAt = new Date().toISOString()
  effectsAndWaits.setEffect(key, { ...record, compensation: { status: 'completed', startedAt, completedAt } })
}

/** Undoes a run's effects, last first. One that cannot be undone is logged, and the rest still are. */
export async function compensateAll(scope: Scope, byName: Map<string, EffectCompensation<never>>): Promise<void> {
  const { effects, compensations } = scope.run.effectsAndWaits
  const ctx = Context.of(scope)
  const all = [...effects]
  for (const place of withEngine((engine) => engine.effectsToCompensate([...effects.values()]))) {
    const [key, { name, compensable }] = all[place] as [string, EffectRecord]
    const named = byName.get(name)
    const undo = compensations.get(key) ?? (named && ((result: never, key: string) => named(result, ctx, key)))
    try {
      if (undo) await compensate(scope, key, undo)
      else if (compensable)
        throw new Error('its step finished before the resume. Add it with loop.effect to have it undone')
    } catch (error) {
      ctx.log(`the effect "${name}" could not be compensated: ${errorMessage(error)}`)
    }
  }
}
