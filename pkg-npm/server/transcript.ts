// What a served run did as it went, kept beside its journal for people to read.

import { appendFileSync, readFileSync, renameSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { ifExists } from '../../js-shims/fs/files.js'
import type { RunEvent } from '../client/types.js'
import { journalOf, type StoredRun } from './history.js'

const LONGEST_TEXT = 20_000
/** At this size `events.jsonl` is rotated to `events-older.jsonl`. */
const ROTATE_BYTES = 4 << 20

export const cut = (text: string): string => (text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text)

function filesOf(run: StoredRun): [older: string, newer: string] {
  const { path } = journalOf(run).directory
  return [join(path, 'events-older.jsonl'), join(path, 'events.jsonl')]
}

/** Appends the event, with long texts cut and without its `data`, and gives that version. */
export function transcribe(run: StoredRun, { data: _, ...event }: RunEvent): RunEvent {
  const line = JSON.stringify(event, (_, value) => (typeof value === 'string' ? cut(value) : value))
  const [older, newer] = filesOf(run)
  try {
    appendFileSync(newer, `${line}\n`, { mode: 0o600 })
    if (statSync(newer).size > ROTATE_BYTES) renameSync(newer, older)
  } catch {
    // Losing an event is harmless. If the disk is full, the run fails on its journal and says so.
  }
  return JSON.parse(line)
}

export function lastEvents(run: StoredRun, count: number): RunEvent[] {
  const text = filesOf(run).map((file) => ifExists(() => readFileSync(file, 'utf8')) ?? '')
  const lines = text.join('').split('\n')
  return lines.slice(-count - 1).flatMap((line) => {
    try {
      return JSON.parse(line)
    } catch {
      return []
    }
  })
}
