// What the host needs to know of a run's earlier attempts, gathered in one reading. It keeps no step and no output.

import type { Writes } from '../generated/engine.js'
import type { ChildRecord, Numbered, RecordOf, Records, StartRecord } from './records.js'

export class JournalIndex<Source extends Records = Records> {
  readonly records: Source
  lastSeq = 0
  /** The start of the latest attempt. */
  start: Numbered<StartRecord> | undefined
  /** The vars of each attempt, and the secrets that records have marked. */
  readonly vars: Writes[] = []
  readonly marks = new Set<string>()
  /** Each scratch directory that the run has had, and the one that it has now. */
  readonly scratchPaths = new Set<string>()
  scratch: string | undefined
  readonly worktrees: RecordOf<'worktree'>[] = []
  /** By lane, where its browser was. */
  readonly pages = new Map<string, string>()
  /** By path, the processes of the latest attempt's steps that did not end. */
  readonly #children = new Map<string, ChildRecord[]>()
  /** The number of the latest record for each effect, wait and release. */
  readonly #keyed = new Map<string, number>()

  constructor(records: Source) {
    this.records = records
    for (const record of records) this.#add(record)
  }

  /** For records that are in memory. */
  static of(records: readonly Numbered[]): JournalIndex {
    const bySeq = new Map<number, Numbered>()
    for (const record of records) bySeq.set(record.seq, record)
    return new JournalIndex({ [Symbol.iterator]: () => records.values(), get: (seq) => bySeq.get(seq) })
  }

  get openChildren(): ChildRecord[] {
    return [...this.#children.values()].flat()
  }

  /** The latest record of each effect, wait and release. */
  *effectsAndWaits(): Generator<Numbered> {
    for (const seq of this.#keyed.values()) yield this.records.get(seq) as Numbered
  }

  #add(record: Numbered): void {
    this.lastSeq = record.seq
    if (Array.isArray(record.secrets)) {
      for (const secret of record.secrets) if (typeof secret === 'string') this.marks.add(secret)
    }
    switch (record.type) {
      case 'step':
        this.#children.delete(record.path)
        break
      case 'child':
        if (!this.#children.has(record.path)) this.#children.set(record.path, [])
        this.#children.get(record.path)?.push(record)
        break
      case 'start':
        this.start = record
        this.vars.push(record.vars ?? {})
        this.#children.clear()
        break
      case 'scratch':
        this.scratch = record.path
        if (record.path) this.scratchPaths.add(record.path)
        break
      case 'worktree':
        this.worktrees.push(record)
        break
      case 'page':
        this.pages.set(record.lane, record.url)
        break
      case 'effect':
      case 'wait':
      case 'release':
        this.#keyed.set(JSON.stringify([record.type, record.key, 'waiter' in record && record.waiter]), record.seq)
    }
  }
}
