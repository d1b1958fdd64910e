// The checkpoint: one JSON document, which programs read and edit while its run is stopped.

import { mkdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { State } from '../engine/state.js'
import { cannotWrite, ifExists, replaceFile } from '../fs/files.js'
import { errorMessage, isMap } from '../util/values.js'
import { encodeMembers } from './codec.js'
import { RunDirectory } from './directory.js'
import type { EffectsAndWaits } from './effects-and-waits.js'
import { refuseNewer } from './reader.js'
import type { EffectRecord, JournalRecord, WaitRecord } from './records.js'

export interface Checkpoint {
  loop: string
  session: string
  savedAt: string
  completedSteps: string[]
  lastCompletedIndex: number
  state: Record<string, unknown>
  effects?: Record<string, EffectRecord>
  waits?: Record<string, WaitRecord>
  /** The engine's own part. Without it, a run resumes by `lastCompletedIndex`. */
  journal?: {
    format: number
    generation: string
    /** `lastCompletedIndex` and a hash of each value of `state`, as written, so that edits can be told. */
    lastCompletedIndex: number
    hashes: Record<string, string>
    /** The path of the last finished top-level step. */
    after: string
    /** Lines of the journal. They are text, so that their checksums hold however a program formats the document. */
    records: unknown[]
  }
}

/** The directory beside a checkpoint, which is there only while its run is going on or after a crash. */
export function directoryOf(file: string): RunDirectory {
  return new RunDirectory(`${file}.run`)
}

export function readCheckpoint(file: string): Checkpoint | undefined {
  let document: Checkpoint
  try {
    const bytes = ifExists(() => readFileSync(file))
    if (!bytes) return undefined
    document = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes))
  } catch (error) {
    throw new Error(`${file} is not a checkpoint: ${errorMessage(error)}`)
  }
  if (document?.journal) refuseNewer(file, document.journal.format)
  const isTable = (value: unknown): boolean => value == null || (isMap(value) && Object.values(value).every(isMap))
  const problem = [
    !Number.isInteger(document?.lastCompletedIndex) && '"lastCompletedIndex" must be a whole number',
    !isMap(document?.state ?? {}) && '"state" must be an object',
    !(isTable(document?.effects) && isTable(document?.waits)) && '"effects" and "waits" must map keys to objects',
    document?.journal &&
      !(Array.isArray(document.journal.records) && document.journal.format >= 1) &&
      '"journal" is damaged',
  ].find(Boolean)
  if (problem) throw new Error(`${file} is not a checkpoint: ${problem}`)
  return { ...document, state: document.state ?? {} }
}

/** With the lock, pass its directory, where a crash can leave a draft without littering. */
export function writeCheckpoint(file: string, document: Checkpoint, locked?: RunDirectory): void {
  const text = `${JSON.stringify({ ...document, savedAt: new Date().toISOString() }, null, 2)}\n`
  try {
    mkdirSync(locked?.path ?? dirname(file), { recursive: true })
    replaceFile(file, text, locked && { draft: join(locked.path, 'checkpoint.tmp') })
  } catch (error) {
    throw cannotWrite(file, error)
  }
}

export function emptyCheckpoint(loop: string, session: string): Checkpoint {
  return { loop, session, savedAt: '', completedSteps: [], lastCompletedIndex: -1, state: {}, effects: {}, waits: {} }
}

export function contents(
  state: State,
  effectsAndWaits: EffectsAndWaits,
): Pick<Checkpoint, 'state' | 'effects' | 'waits'> {
  return { state: encodeMembers(state.entries()), ...tables(effectsAndWaits) }
}

export function tables({ effects, waits }: EffectsAndWaits): Pick<Checkpoint, 'effects' | 'waits'> {
  return { effects: encodeMembers(effects), waits: encodeMembers(waits) } as never
}

/** A document's effects and waits, as the records that would have made them. */
export function recordsOfTables({ effects, waits }: Checkpoint): JournalRecord[] {
  return [
    ...Object.entries(effects ?? {}).map(([key, record]) => ({ type: 'effect' as const, key, record })),
    ...Object.entries(waits ?? {}).map(([key, record]) => ({ type: 'wait' as const, key, record })),
  ]
}
