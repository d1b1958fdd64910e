// Waiting for something outside the run, with no process left running.

import { withEngine } from '../../js-shims/engine/engine.js'
import { SuspendSignal } from '../../js-shims/engine/suspend-signal.js'
import type { Waiter, WaitNext } from '../../js-shims/generated/engine.js'
import type { WaitRecord } from '../../js-shims/journal/records.js'
import type { Scope } from '../../js-shims/run/scope.js'
import { Context } from '../runtime/context.js'
import { type Key, keyOf, placeOf } from '../runtime/keys.js'

/** Starts the work that will end in a delivery under `key`. */
export type DispatchFn = (ctx: Context, key: string) => unknown

export interface SuspendOptions {
  /** The default is the name. */
  key?: Key
  /** In milliseconds. A resume after this, with no delivery in time, fails the step. */
  timeout?: number
}

export class WaitTimeoutError extends Error {
  override readonly name = 'WaitTimeoutError'
  readonly key: string

  constructor(key: string, timeout: number) {
    super(`the wait for "${key}" timed out after ${timeout} ms`)
    this.key = key
  }
}

/** Dispatches once and suspends the run. When the step runs again after a delivery, it gives and stores the payload. */
export async function waitFor<Payload = unknown>(
  ctx: Context,
  name: string,
  dispatch: DispatchFn | null = null,
  { key, timeout }: SuspendOptions = {},
): Promise<Payload> {
  const wait = new Wait(Context.scope(ctx), name, await keyOf(ctx, name, key ?? name), timeout)
  const payload = await wait.payload(() => dispatch?.(ctx, wait.key))
  ctx.set(name, payload)
  return payload as Payload
}

/** One call that waits. The engine says what it does next. */
export class Wait {
  readonly key: string
  readonly #scope: Scope
  readonly #name: string
  readonly #timeout: number | undefined
  readonly #question: string | undefined
  readonly #waiter: Waiter

  /** A wait with a `question` is an approval, whose answer counts only while no step before it runs again. */
  constructor(scope: Scope, name: string, key: string, timeout: number | undefined, question?: string) {
    this.key = key
    this.#scope = scope
    this.#name = name
    this.#timeout = timeout ?? undefined
    this.#question = question
    const { step } = scope
    if (step) step.waits ??= new Map()
    const counts = step?.waits ?? scope.run.effectsAndWaits.waitsOutsideSteps
    const place = placeOf(scope, key, question, step?.entry.id, step?.entry.inputs)
    counts.set(place, (counts.get(place) ?? 0) + 1)
    this.#waiter = {
      id: `${place}/${counts.get(place)}`,
      basis: question === undefined ? undefined : (step?.basis ?? 0),
    }
  }

  /** `ask` may get an answer at once, in place of suspending. */
  async payload(dispatch: () => unknown, ask?: () => Promise<unknown>): Promise<unknown> {
    const [{ effectsAndWaits }, { key }, waiter] = [this.#scope.run, this, this.#waiter]
    const question = this.#question && this.#scope.run.secrets.mask(this.#question)
    for (let hasBegun = false; ; ) {
      effectsAndWaits.collect()
      const record = effectsAndWaits.waits.get(key)
      const next = this.#next(record, hasBegun)
      if (next === 'reuse') return effectsAndWaits.release(key, waiter.id)?.payload
      if (!effectsAndWaits.save && !ask) throw new SuspendSignal(key)
      effectsAndWaits.waiters.add(waiter.id)
      if (next === 'begin' || !record) {
        const startedAt = new Date().toISOString()
        effectsAndWaits.setWait(key, {
          step: this.#name,
          status: 'pending',
          startedAt,
          waiter,
          dispatching: true,
          question,
        })
        hasBegun = true
      } else if (next === 'dispatch') {
        await dispatch()
        effectsAndWaits.setWait(key, { ...(effectsAndWaits.waits.get(key) ?? record), dispatching: undefined })
      } else if (next === 'release') {
        effectsAndWaits.setRelease({
          type: 'release',
          key,
          waiter: waiter.id,
          basis: waiter.basis,
          payload: record.payload,
        })
        effectsAndWaits.setWait(key, { ...record, used: true })
        return record.payload
      } else if (next === 'timeout') {
        this.revoke()
        throw new WaitTimeoutError(key, this.#timeout ?? 0)
      } else if (next === 'suspend' && ask) {
        effectsAndWaits.accept({ key, payload: await ask(), at: new Date().toISOString() })
      } else {
        throw new SuspendSignal(key)
      }
    }
  }

  /** Makes the next run of the step wait afresh. */
  revoke(): void {
    const { effectsAndWaits } = this.#scope.run
    const record = effectsAndWaits.waits.get(this.key)
    effectsAndWaits.setRelease({ type: 'release', key: this.key, waiter: this.#waiter.id, revoked: true })
    if (record) effectsAndWaits.setWait(this.key, { ...record, used: true })
  }

  #next(record: WaitRecord | undefined, hasBegun: boolean): WaitNext {
    const [{ run, step, concurrent }, owner] = [this.#scope, record?.waiter?.id ?? '']
    const call = {
      waiter: this.#waiter,
      step: step?.entry.kind,
      isConcurrent: concurrent,
      timeout: this.#timeout,
      hasBegun,
      release: run.effectsAndWaits.release(this.key, this.#waiter.id),
      record,
      waited: record ? new Date(record.deliveredAt ?? Date.now()).getTime() - new Date(record.startedAt).getTime() : 0,
      ownersRelease: run.effectsAndWaits.release(this.key, owner),
      isOwnerReached: run.effectsAndWaits.waiters.has(owner),
    }
    return withEngine((engine) => engine.waitTurn(call))
  }
}
