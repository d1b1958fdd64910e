// The lines of a journal. `src/host/record.rs` defines the records.

import { NO_USAGE } from '../engine/usage.js'
import type { JournalRecord, Usage } from '../generated/engine.js'

export type { EffectRecord, JournalRecord, WaitRecord } from '../generated/engine.js'

export type RecordOf<Type extends JournalRecord['type']> = Extract<JournalRecord, { type: Type }>
export type StartRecord = RecordOf<'start'>
export type StopRecord = RecordOf<'stop'>
export type StepRecord = RecordOf<'step'>
export type ReleaseRecord = RecordOf<'release'>
export type ChildRecord = RecordOf<'child'>

/** `marks.ts` explains `secrets`. */
export type Numbered<Record = JournalRecord> = Record & { seq: number; secrets?: string[] }

/** A journal's records, in order. Those of a file are read when they are asked for, and not kept. */
export interface Records extends Iterable<Numbered> {
  get(seq: number): Numbered | undefined
}

/** The records of lines that are known to be whole. */
export function recordsOf(lines: string): Numbered[] {
  return lines.split('\n').flatMap((line) => (line ? JSON.parse(line) : []))
}

/** What the workers have reported, over every attempt. */
export function usageIn(records: Iterable<Numbered>): Usage {
  const total: Usage = { ...NO_USAGE }
  for (const record of records) {
    if (record.type !== 'usage') continue
    for (const field of Object.keys(NO_USAGE) as 'costUsd'[]) total[field] += record.usage[field]
  }
  return total
}
