// The records of a run's effects and waits. `src/run/journal/` decides what each of them does next.

import { encode, revive } from './codec.js'
import type { Delivery } from './directory.js'
import type { JournalIndex } from './journal-index.js'
import { secretsIn } from './marks.js'
import type { EffectRecord, JournalRecord, Numbered, ReleaseRecord, WaitRecord } from './records.js'

export interface Gate {
  key: string
  question?: string
  askedAt: string
}

export class EffectsAndWaits {
  readonly effects = new Map<string, EffectRecord>()
  readonly waits = new Map<string, WaitRecord>()
  readonly #releases = new Map<string, ReleaseRecord>()
  /** The effects under way and how to undo those that this process has seen, by key. */
  readonly running = new Map<string, Promise<unknown>>()
  readonly compensations = new Map<string, (result: never, key: string) => unknown>()
  readonly unsavedResults = new Map<string, unknown>()
  /** The waits that this attempt has reached. */
  readonly waiters = new Set<string>()
  /** As `OpenStep.waits`, where no step is journaled. */
  readonly waitsOutsideSteps = new Map<string, number>()
  #order: number | undefined
  /** Called with each change. A run that is not saved anywhere has none. */
  save: ((record: JournalRecord) => void) | undefined
  /** Hands over the deliveries that have come in. */
  drain: ((keep: (deliveries: Delivery[]) => void) => void) | undefined

  load(records: Iterable<JournalRecord | Numbered>): void {
    for (const record of records) {
      if (record.type === 'effect') this.effects.set(record.key, revive(record.record) as EffectRecord)
      if (record.type === 'wait') this.waits.set(record.key, revive(record.record) as WaitRecord)
      if (record.type === 'release') this.#remember({ ...record, payload: revive(record.payload) })
    }
  }

  /** A number above that of every effect so far. */
  nextOrder(): number {
    this.#order =
      (this.#order ?? [...this.effects.values()].reduce((most, { order = 0 }) => Math.max(most, order), 0)) + 1
    return this.#order
  }

  setEffect(key: string, record: EffectRecord): void {
    this.effects.set(key, record)
    this.save?.({ type: 'effect', key, record: asJson(`the result of the effect "${record.name}"`, record) })
  }

  setWait(key: string, record: WaitRecord): void {
    this.waits.set(key, record)
    this.save?.({ type: 'wait', key, record: asJson(`the payload for "${key}"`, record) })
  }

  release(key: string, waiter: string): ReleaseRecord | undefined {
    return this.#releases.get(JSON.stringify([key, waiter]))
  }

  setRelease(record: ReleaseRecord): void {
    this.#remember(record)
    this.save?.({ ...record, payload: asJson(`the payload for "${record.key}"`, record.payload) })
  }

  /** A delivery that comes before its wait is kept for it. */
  accept({ key, payload, at }: Delivery): void {
    const known = this.waits.get(key)
    const wait = known && !known.used ? known : { step: known?.step ?? key, startedAt: at }
    this.setWait(key, { ...wait, status: 'delivered', deliveredAt: at, payload })
  }

  /** The waits that need a delivery. */
  pending(): [string, WaitRecord][] {
    return [...this.waits].filter(([, wait]) => wait.status === 'pending' && !wait.used)
  }

  gates(): Gate[] {
    return this.pending().map(([key, { question, startedAt }]) => ({ key, question, askedAt: startedAt }))
  }

  /** Withdraws the questions that this attempt did not come to, as after an edit, so that nobody answers them. */
  withdrawUnasked(): void {
    for (const [key, wait] of this.pending()) {
      if (wait.question !== undefined && !this.waiters.has(wait.waiter?.id ?? ''))
        this.setWait(key, { ...wait, used: true })
    }
  }

  collect(): void {
    this.drain?.((deliveries) => {
      for (const delivery of deliveries) this.accept(delivery)
    })
  }

  #remember(record: ReleaseRecord): void {
    this.#releases.set(JSON.stringify([record.key, record.waiter]), record)
  }
}

/** The waits that a journal's run has no delivery for, with their secrets masked. */
export function gatesIn(past: JournalIndex): Gate[] {
  const effectsAndWaits = new EffectsAndWaits()
  effectsAndWaits.load(past.effectsAndWaits())
  const gates = effectsAndWaits.gates()
  const secrets = gates.length > 0 ? secretsIn(past) : undefined
  return gates.map((gate) => secrets?.maskFields(gate) ?? gate)
}

function asJson<Value>(what: string, value: Value): Value {
  return JSON.parse(encode(what, value))
}
