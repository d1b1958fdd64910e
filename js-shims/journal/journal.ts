// A run's journal while the run goes on. `src/wasm/imports.rs` has the calls that the engine makes.

import type { State } from '../engine/state.js'
import type { Call, Entry, History } from '../generated/engine.js'
import type { Scope } from '../run/scope.js'
import type { Secrets } from '../secrets/secrets.js'
import { encode } from './codec.js'
import type { JournalFile } from './file.js'
import { Marks } from './marks.js'
import { type EditRecord, type JournalRecord, type Numbered, ofType, type StepRecord } from './records.js'
import { StateLog, type Touched } from './state-log.js'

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

/** Where a journal's lines go. */
type Sink = Pick<JournalFile, 'append' | 'read' | 'close'>

const UNTOUCHED: Touched = { set: new Set(), read: new Set() }

export class Journal {
  readonly past: readonly Numbered[]
  /** What JS touched between steps, as a listener may. The next record takes it along. */
  readonly loose: Touched = { set: new Set(), read: new Set() }
  readonly #open: (held: string[]) => Sink | undefined
  readonly #log: StateLog
  readonly #readers: (Entry & { reads: string[]; sets: string[] })[]
  readonly #edits: Numbered<EditRecord>[]
  readonly #steps = new WeakMap<Scope, OpenStep>()
  #held: string[] | undefined = []
  #file: Sink | undefined
  #seq: number
  #secrets: Secrets | undefined
  #marks: Marks | undefined
  /** Finished steps that changed shared values, by each path above them; and those whose changes are back. */
  #sharers: Map<string, Numbered<StepRecord>[]> | undefined
  readonly #shared = new Map<number, ('writes' | 'changed')[]>()

  /** `open` is called once the engine accepts the history, with the lines that must be saved first. */
  constructor(past: readonly Numbered[], open: (held: string[]) => Sink | undefined) {
    this.past = past
    this.#open = open
    this.#seq = past.at(-1)?.seq ?? 0
    this.#edits = ofType(past, 'edit')
    this.#readers = ofType(past, 'step').flatMap((step) =>
      step.reads ? { ...step, reads: step.reads, sets: Object.keys({ ...step.writes, ...step.changed }) } : [],
    )
    this.#log = new StateLog(past as never, (json) => this.#marks?.note(json))
  }

  get history(): History {
    return {
      entries: latestSteps(this.past),
      edits: this.#edits,
      calls: callsIn(this.past),
      loop: ofType(this.past, 'start').at(-1)?.loop,
    }
  }

  /** From now on it masks these in what it keeps only for people, and marks them in the rest. */
  watchFor(secrets: Secrets): void {
    this.#secrets = secrets
    this.#marks = new Marks(secrets, this.past, () => this.written())
    for (const line of this.#held ?? []) this.#marks.note(line)
  }

  begin(): void {
    this.#file = this.#open(this.#held ?? [])
    this.#held = undefined
  }

  /** What its file holds, even if a step has deleted that. */
  written(): Numbered[] {
    return this.#file?.read() ?? []
  }

  close(): void {
    this.#file?.close()
  }

  append(record: JournalRecord, durable = false): void {
    const kept = (record.type === 'prompt' && this.#secrets?.maskFields(record)) || record
    this.#write(JSON.stringify(kept).slice(1, -1), durable)
  }

  openStep(scope: Scope, entry: string, basis: number, saved: number | undefined): void {
    scope.step = new OpenStep(entry, basis)
    this.#steps.set(scope, scope.step)
    if (saved === undefined) return
    const edits = this.#edits.filter(({ seq }) => seq > saved)
    const edited = new Set(
      edits.flatMap(({ writes, changed, deletes = [] }) => [...Object.keys({ ...writes, ...changed }), ...deletes]),
    )
    for (const key of this.#log.restore(scope.state, saved, undefined, edited)) scope.step.set.add(key)
  }

  record(scope: Scope, entry: string, strict: boolean, durable: boolean, output?: unknown): number {
    const step = this.#steps.get(scope)
    const touched = this.#withLoose(scope.state, step, entry)
    let members = `"type":"step",${entry.slice(1, -1)}`
    try {
      members += this.#log.capture(scope.state, touched, this.#seq + 1, strict && step !== undefined)
      if (output !== undefined) members += `,"output":${encode('the output', output)}`
    } catch (error) {
      if (step) throw error
    }
    if (step && step.read.size > 0 && scope.run.effectsAndWaits.effects.size > 0) {
      members += `,"reads":${JSON.stringify([...step.read])}`
      this.#readers.push({ ...step.entry, reads: [...step.read], sets: [...step.set] })
    }
    return this.#write(members, durable || step?.acted === true)
  }

  /** The JS steps that read a key, and those that read what they then set. A file's steps notice a change themselves. */
  readersOf(key: string): Pick<Entry, 'id' | 'path' | 'kind'>[] {
    const changed = new Set([key])
    return this.#readers.flatMap(({ id, path, kind, reads, sets }) => {
      if (kind !== 'function' || !reads.some((read) => changed.has(read))) return []
      for (const set of sets) changed.add(set)
      return { id, path, kind }
    })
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
    // Its last record must stand alone, so what it has changed in place by now counts as set.
    for (const key of step.read) if (typeof owner.state.get(key) === 'object') step.set.add(key)
    this.record(owner, step.json, true, true)
  }

  /** Saves whatever has changed since its step was recorded. */
  saveRest(state: State, after: string): void {
    const touched = { set: this.loose.set, read: new Set([...this.loose.read, ...state.saved.keys()]) }
    const members = this.#log.capture(state, touched, this.#seq + 1, false)
    if (members) this.#write(`"type":"edit","after":${JSON.stringify(after)}${members}`, false)
  }

  restore(scope: Scope, seq: number): void {
    this.#log.restore(scope.state, seq, this.#shared.get(seq))
  }

  restoreShared(scope: Scope, path: string): void {
    this.#sharers ??= sharersByPath(this.past)
    for (const { seq, kind } of this.#sharers.get(path) ?? []) {
      if (this.#shared.has(seq)) continue
      // A function has no inputs that could change, so it is sure to be reused.
      this.#log.restore(scope.state, seq, kind === 'function' ? ['writes', 'changed'] : ['changed'])
      this.#shared.set(seq, kind === 'function' ? [] : ['writes'])
    }
  }

  /** A group has no writes of its own, but for what its `onError` made. */
  #withLoose(state: State, step: OpenStep | undefined, entry: string): Touched {
    const { set, read } = this.loose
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
    else this.#file?.append(line, durable)
    return ++this.#seq
  }
}

/** Each worker that was started, with the usage that was next reported at its path. */
function callsIn(records: readonly Numbered[]): Call[] {
  const calls: Call[] = []
  const open = new Map<string, Call[]>()
  for (const record of records) {
    if (record.type === 'share') {
      const call = { share: record.share }
      calls.push(call)
      open.set(record.path, [...(open.get(record.path) ?? []), call])
    } else if (record.type === 'usage') {
      Object.assign(open.get(record.path)?.pop() ?? {}, { usage: record.usage })
    }
  }
  return calls
}

/** The latest record of each step, in the order of their first. */
function latestSteps(records: readonly Numbered[]): Numbered<StepRecord>[] {
  return [...new Map(ofType(records, 'step').map((record) => [record.id, record])).values()]
}

function sharersByPath(records: readonly Numbered[]): Map<string, Numbered<StepRecord>[]> {
  const byPath = new Map<string, Numbered<StepRecord>[]>()
  const shares = ({ status, kind, changed }: StepRecord): boolean =>
    status === 'ok' && (kind === 'function' || !!changed)
  for (const record of latestSteps(records)
    .filter(shares)
    .sort((a, b) => a.seq - b.seq)) {
    for (const { index } of record.path.matchAll(/[/[]/g)) {
      const path = record.path.slice(0, index)
      if (!byPath.has(path)) byPath.set(path, [])
      byPath.get(path)?.push(record)
    }
  }
  return byPath
}
