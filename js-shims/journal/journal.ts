// A run's journal while the run goes on. `src/wasm/imports.rs` has the calls that the engine makes.

import type { State } from '../engine/state.js'
import type { Entry } from '../generated/engine.js'
import type { Scope } from '../run/scope.js'
import type { Secrets } from '../secrets/secrets.js'
import { encodeUpTo } from './codec.js'
import type { JournalIndex } from './journal-index.js'
import { SecretMarks } from './marks.js'
import type { SavedText } from './patch.js'
import type { JournalRecord, Numbered } from './records.js'
import { StateLog, type Touched } from './state-log.js'

/** A group's output repeats those of its steps, so it is kept only up to this many characters. */
const LONGEST_GROUP_OUTPUT = 1 << 22

/** A journaled step, from its start to its record. Everything that it calls shares this. */
export class OpenStep implements Touched {
  readonly set = new Set<string>()
  readonly read = new Set<string>()
  /** How many waits this try of the step has made, by path and key. */
  waits: Map<string, number> | undefined
  /** It has paid or acted, so its record must reach the disk. */
  acted = false
  /** It has taken its signal, so returning after an abort may mean that it was cut short. */
  watchesSignal = false
  /** A context can outlive its step. */
  open = true
  /** The newest entry before it. */
  readonly basis: number
  readonly json: string

  constructor(json: string, basis: number) {
    this.json = json
    this.basis = basis
  }

  get entry(): Entry {
    return JSON.parse(this.json)
  }
}

/** Where a journal's records go, as JSON. */
export interface JournalSink {
  append(records: string[], durable: boolean): void
  read(): Iterable<Numbered>
  close(): void
}

const BOTH_PARTS = ['writes', 'changed'] as const
const UNTOUCHED: Touched = { set: new Set(), read: new Set() }

export class Journal {
  readonly past: JournalIndex
  /** What JS touched between steps, as a listener may. It is saved with the next record. */
  readonly betweenSteps: Touched = { set: new Set(), read: new Set() }
  readonly #open: (held: string[]) => JournalSink | undefined
  readonly #log: StateLog
  readonly #steps = new WeakMap<Scope, OpenStep>()
  /** The latest whole value of each key that has been saved as a patch. */
  readonly #patched = new Map<string, SavedText>()
  /** The records so far, until the engine has accepted the history. A resume that is refused writes nothing. */
  #held: string[] | undefined = []
  #sink: JournalSink | undefined
  #seq: number
  #secrets: Secrets | undefined
  #marks: SecretMarks | undefined

  /** `open` is called once the engine accepts the history, with the records that must be saved first. */
  constructor(past: JournalIndex, open: (held: string[]) => JournalSink | undefined) {
    this.past = past
    this.#open = open
    this.#seq = past.lastSeq
    this.#log = new StateLog(past.records, (key, value, patch) => {
      this.#patched.set(key, value)
      this.#marks?.notePatch(value, patch)
    })
  }

  readPast(take: (seq: number, type: string, record: Numbered) => boolean): void {
    for (const record of this.past.records) if (!take(record.seq, record.type, record)) return
  }

  /** From now on it masks these in what it keeps only for people, and marks them in the rest. */
  watchFor(secrets: Secrets): void {
    this.#secrets = secrets
    this.#marks = new SecretMarks(secrets, this.past, () => this.#written())
    for (const line of this.#held ?? []) this.#marks.note(line)
  }

  begin(): void {
    this.#sink = this.#open(this.#held ?? [])
    this.#held = undefined
  }

  close(): void {
    this.#sink?.close()
  }

  append(record: JournalRecord, durable = false): void {
    const kept = (record.type === 'prompt' && this.#secrets?.maskFields(record)) || record
    this.#write(JSON.stringify(kept).slice(1, -1), durable)
  }

  openStep(scope: Scope, entry: string, basis: number): void {
    scope.step = new OpenStep(entry, basis)
    this.#steps.set(scope, scope.step)
  }

  record(scope: Scope, entry: string, strict: boolean, durable: boolean, output?: unknown): number {
    const step = this.#steps.get(scope)
    const touched = this.#touchedBy(scope.state, step, entry)
    let members = `"type":"step",${entry.slice(1, -1)}`
    try {
      members += this.#log.capture(scope.state, touched, this.#seq + 1, strict && step !== undefined)
      if (output !== undefined) {
        const json = encodeUpTo(LONGEST_GROUP_OUTPUT, output)
        members += json === undefined ? ',"outputTooLarge":true' : `,"output":${json}`
      }
    } catch (error) {
      if (step) throw error
    }
    if (step && step.read.size > 0 && scope.run.effectsAndWaits.effects.size > 0) {
      members += `,"reads":${JSON.stringify([...step.read])}`
    }
    return this.#write(members, durable || step?.acted === true)
  }

  /** The step has its last record. */
  closeStep(scope: Scope): void {
    if (scope.step) scope.step.open = false
    this.#steps.delete(scope)
    scope.step = undefined
  }

  /** Saves what a step has done to the state so far. If it does not finish, it starts from there next time. */
  saveStep(scope: Scope): void {
    let owner: Scope | undefined = scope
    while (owner && !this.#steps.has(owner)) owner = owner.parent
    const step = owner && this.#steps.get(owner)
    if (!owner || !step) return
    // A resume reads only its last record, which must therefore repeat what it has changed in place by now.
    for (const key of step.read) if (typeof owner.state.get(key) === 'object') step.set.add(key)
    this.record(owner, step.json, true, true)
  }

  /** Saves whatever has changed since its step was recorded. */
  saveRest(state: State, after: string): void {
    const touched = { set: this.betweenSteps.set, read: new Set([...this.betweenSteps.read, ...state.saved.keys()]) }
    const members = this.#log.capture(state, touched, this.#seq + 1, false)
    if (members) this.#write(`"type":"edit","after":${JSON.stringify(after)}${members}`, false)
  }

  restore(scope: Scope, seq: number, writes: boolean, changed: boolean): void {
    this.#log.restore(scope.state, seq, writes && changed ? BOTH_PARTS : [writes ? 'writes' : 'changed'])
  }

  restoreProgress(scope: Scope, seq: number, except: string[]): void {
    for (const key of this.#log.restore(scope.state, seq, BOTH_PARTS, new Set(except))) scope.step?.set.add(key)
  }

  *#written(): Generator<unknown> {
    yield* this.#sink?.read() ?? []
    for (const { text, isJson } of this.#patched.values()) yield isJson ? JSON.parse(text) : text
  }

  /** What a record is to save: its step's keys, and those touched between steps. A group has only what its `onError` made. */
  #touchedBy(state: State, step: OpenStep | undefined, entry: string): Touched {
    const { set, read } = this.betweenSteps
    const takes = set.size + read.size > 0 && !state.isolated && (step || JSON.parse(entry).status === 'recovered')
    if (!takes) return step ?? UNTOUCHED
    const touched = step ?? { set: new Set<string>(), read: new Set<string>() }
    for (const key of set) touched.set.add(key)
    for (const key of read) touched.read.add(key)
    set.clear()
    read.clear()
    return touched
  }

  #write(members: string, durable: boolean): number {
    const line = `{"seq":${this.#seq + 1},${members}${this.#marks?.memberFor(members) ?? ''}}`
    if (this.#held) this.#held.push(line)
    else this.#sink?.append([line], durable)
    return ++this.#seq
  }
}
