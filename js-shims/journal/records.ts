// The lines of a journal. `src/host/record.rs` defines the records.

import { NO_USAGE } from '../engine/usage.js'
import type { Entry, JournalRecord, Usage } from '../generated/engine.js'
import { isMap } from '../util/values.js'

export type { EffectRecord, JournalRecord, WaitRecord } from '../generated/engine.js'

export type RecordOf<Type extends JournalRecord['type']> = Extract<JournalRecord, { type: Type }>
export type StartRecord = RecordOf<'start'>
export type StopRecord = RecordOf<'stop'>
export type StepRecord = RecordOf<'step'>
export type EditRecord = RecordOf<'edit'>
export type ReleaseRecord = RecordOf<'release'>
export type ChildRecord = RecordOf<'child'>

/** `marks.ts` explains `secrets`. */
export type Numbered<Record = JournalRecord> = Record & { seq: number; secrets?: string[] }

type Fields = Record<string, unknown>

const isText = (value: unknown): value is string => typeof value === 'string'
const isIn = (table: object, key: unknown): boolean => isText(key) && Object.hasOwn(table, key)

const KINDS: Record<Entry['kind'], 1> = {
  plain: 1,
  worker: 1,
  action: 1,
  gate: 1,
  function: 1,
  group: 1,
  try: 1,
  item: 1,
  file: 1,
}
const STATUSES: Record<Entry['status'], 1> = { ok: 1, skipped: 1, recovered: 1, error: 1, unfinished: 1, forgotten: 1 }

const isStep = ({ id, path, kind, status, definition, inputs, durationMs }: Fields): boolean =>
  [id, path, definition ?? '', inputs ?? ''].every(isText) &&
  isIn(KINDS, kind) &&
  isIn(STATUSES, status) &&
  typeof (durationMs ?? 0) === 'number'
const isKeyed = ({ key, record }: Fields): boolean => isText(key) && isMap(record)

/** Whether a record has what a resume reads from it. */
const TYPES: Record<JournalRecord['type'], (fields: Fields) => boolean> = {
  start: () => true,
  stop: ({ usage }) => isMap(usage),
  step: isStep,
  edit: ({ after }) => isText(after),
  release: ({ key }) => isText(key),
  compensation: ({ step }) => isMap(step),
  effect: isKeyed,
  wait: isKeyed,
  prompt: () => true,
  share: ({ share }) => isMap(share),
  usage: ({ usage }) => isMap(usage),
  child: ({ process }) => isMap(process),
  scratch: () => true,
  worktree: ({ tree }) => isMap(tree),
  page: () => true,
}

/** The line that opens a checkpoint's journal has no number. */
export function isRecord(json: unknown): json is Numbered {
  if (!isMap(json) || !isIn(TYPES, json.type)) return false
  const { type, seq } = json as unknown as Numbered
  return (type === 'start' || (seq > 0 && seq === seq >>> 0)) && TYPES[type](json)
}

/** The records of lines that are known to be whole. */
export function recordsOf(lines: string): Numbered[] {
  return lines.split('\n').flatMap((line) => (line ? JSON.parse(line) : []))
}

export function ofType<Type extends JournalRecord['type']>(
  records: readonly Numbered[],
  type: Type,
): Numbered<Extract<JournalRecord, { type: Type }>>[] {
  return records.filter((record) => record.type === type) as never
}

/** What the workers have reported, over every attempt. */
export function usageIn(records: readonly Numbered[]): Usage {
  const total: Usage = { ...NO_USAGE }
  for (const { usage } of ofType(records, 'usage')) {
    for (const field of Object.keys(NO_USAGE) as 'costUsd'[]) total[field] += usage[field]
  }
  return total
}
