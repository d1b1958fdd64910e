// The lines of a journal. docs/durability.md describes the format.

import { NO_USAGE } from '../engine/usage.js'
import type { Entry, RunRecord, RunStatus, Usage, Warning } from '../generated/engine.js'
import type { ProcessId } from '../process/identity.js'
import type { Overlay } from '../run/overlay.js'
import { isMap } from '../util/values.js'

/** Encoded values by their key in the state. */
export type Writes = Record<string, unknown>

export interface StartRecord {
  type: 'start'
  format: number
  at: string
  loop: string
  vars: Writes
  /** Ties the journal to one writing of its checkpoint. */
  generation?: string
  /** What the CLI needs to resume the run. The paths are as typed, in the directory that holds `.loop/`. */
  command?: { file: string; actions?: string; maxCost?: number; skipPermissions?: boolean; overlay?: Overlay }
}

export interface StopRecord {
  type: 'stop'
  at: string
  status: RunStatus
  usage: Usage
  failedItems: number
  failedStep?: string
  error?: string
  limitReached?: boolean
  warnings?: Warning[]
  /** Where the work of the run's worktree is. */
  branch?: string
  pullRequest?: string
}

export interface StepRecord extends Omit<Entry, 'seq'> {
  type: 'step'
  writes?: Writes
  /** Values in the run's shared state that it changed in place. */
  changed?: Writes
  /** The keys that JS read, once the run has had an effect. */
  reads?: string[]
  output?: unknown
}

/** A change to the state that no step made. It follows the top-level step `after`. */
export interface EditRecord {
  type: 'edit'
  after: string
  writes?: Writes
  changed?: Writes
  deletes?: string[]
}

export interface EffectRecord {
  name: string
  status: 'started' | 'completed'
  startedAt: string
  completedAt?: string
  result?: unknown
  /** Its result was a value that cannot be saved. */
  resultLost?: true
  compensable?: true
  compensation?: { status: 'started' | 'completed'; startedAt: string; completedAt?: string }
  /** Which time this is, if it has been compensated before. */
  round?: number
  /** Its place among the run's effects, by when each completed. */
  order?: number
  /** The journal's entry for the step that ran it. */
  step?: Pick<Entry, 'id' | 'path' | 'kind'>
}

export interface WaitRecord {
  step: string
  status: 'pending' | 'delivered'
  startedAt: string
  deliveredAt?: string
  payload?: unknown
  waiter?: { id: string; basis?: number }
  /** Set until its dispatch function has returned. */
  dispatching?: true
  /** Its delivery has released a wait. */
  used?: true
  /** What an approval asks. */
  question?: string
}

/** The payload that one wait got, for when its step runs again. */
export interface ReleaseRecord {
  type: 'release'
  key: string
  waiter: string
  basis?: number
  payload?: unknown
  /** The wait is to be made afresh. */
  revoked?: true
}

export interface ChildRecord {
  type: 'child'
  path: string
  process: ProcessId
  mark: string
  directory?: string
}

export type JournalRecord =
  | StartRecord
  | StopRecord
  | StepRecord
  | EditRecord
  | ReleaseRecord
  | { type: 'effect'; key: string; record: unknown }
  | { type: 'wait'; key: string; record: unknown }
  | RunRecord
  | ChildRecord
  /** With no path, it was empty and has been removed. */
  | { type: 'scratch'; path?: string }
  | { type: 'page'; lane: string; url: string }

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
