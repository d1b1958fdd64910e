// From a checkpoint, which programs may have edited, to the records that a run goes on from.

import { withEngine } from '../engine/engine.js'
import type { ByPosition } from '../generated/engine.js'
import { type Checkpoint, directoryOf, readCheckpoint, recordsOfTables } from './checkpoint-file.js'
import { withChecksum } from './checksum.js'
import { EffectsAndWaits } from './effects-and-waits.js'
import { isFormat1Record } from './format-1.js'
import { JournalReader, parseLine } from './reader.js'
import type { Numbered } from './records.js'

/** A record, and its line in the present format. */
export interface Line {
  record: Numbered
  text: string
}

export interface Imported {
  document: Checkpoint
  lines: Line[]
  effectsAndWaits: EffectsAndWaits
  byPosition?: ByPosition
}

export function lineOf(record: Numbered): Line {
  return { record, text: withChecksum(JSON.stringify(record)) }
}

export function importCheckpoint(file: string): Imported | undefined {
  const document = readCheckpoint(file)
  if (!document) return undefined
  const exported = document.journal
  const newer = linesBeside(file, exported?.generation)
  // An answer goes with its wait, if the document was edited to make that wait again.
  const stands = ({ record }: Line): boolean =>
    record.type !== 'release' || Object.hasOwn(document.waits ?? {}, record.key)
  const lines = [...linesWithin(file, document).filter(stands), ...newer]
  const effectsAndWaits = new EffectsAndWaits()
  effectsAndWaits.load([...recordsOfTables(document), ...lines.map(({ record }) => record)])

  const imported = withEngine((engine) =>
    engine.importCheckpoint({
      lastCompletedIndex: document.lastCompletedIndex,
      exportedIndex: exported?.lastCompletedIndex,
      exportedAfter: exported?.after,
      succeededSince: newer.flatMap(({ record }) =>
        record.type === 'step' && record.status === 'ok' ? record.path : [],
      ),
      compensated: compensatedSteps(effectsAndWaits),
    }),
  )
  const seq = (lines.at(-1)?.record.seq ?? 0) + 1
  if (imported.by === 'position') {
    const kept = lines.filter(({ record }) => !['step', 'edit', 'compensation'].includes(record.type))
    const state = lineOf({ seq, type: 'edit', after: '', writes: document.state })
    return { document, effectsAndWaits, byPosition: imported.progress, lines: [...kept, state] }
  }

  const [before, now] = [exported?.hashes ?? {}, hashesOf(document.state)]
  const edited = new Set(Object.keys({ ...before, ...now }).filter((key) => before[key] !== now[key]))
  if (edited.size > 0) {
    const writes = Object.fromEntries(Object.entries(document.state).filter(([key]) => edited.has(key)))
    const deletes = [...edited].filter((key) => !Object.hasOwn(writes, key))
    lines.push(lineOf({ seq, type: 'edit', after: imported.editsFollow, writes, deletes }))
  }
  return { document, effectsAndWaits, lines }
}

/** Format 1 kept the records themselves in the document. */
function linesWithin(file: string, { journal }: Checkpoint): Line[] {
  return (journal?.records ?? []).map((text, index) => {
    if (journal?.format === 1 && isFormat1Record(text)) return lineOf(text)
    const record = typeof text === 'string' && parseLine(text, 2)
    if (record) return { record, text }
    throw new Error(`${file} is not a checkpoint: record ${index + 1} in "journal" is damaged`)
  })
}

/** What a crashed run had added since it wrote the document of this `generation`. */
function linesBeside(file: string, generation: string | undefined): Line[] {
  const lines: Line[] = []
  let format: number | undefined
  for (const [record, bytes] of new JournalReader(directoryOf(file).journal).lines()) {
    if (format !== undefined) lines.push(format === 1 ? lineOf(record) : { record, text: bytes.toString() })
    else if (record.type === 'start' && generation && record.generation === generation) format = record.format
    else break
  }
  return lines
}

/** The paths of the steps whose effects have been compensated. */
export function compensatedSteps({ effects }: EffectsAndWaits): string[] {
  return [...effects.values()].flatMap(({ name, step, compensation }) => (compensation ? [step?.path ?? name] : []))
}

export function hashesOf(state: Checkpoint['state']): Record<string, string> {
  const { hash } = process.getBuiltinModule('node:crypto')
  const hashOf = (value: unknown): string => hash('sha256', JSON.stringify(value), 'base64').slice(0, 16)
  return Object.fromEntries(Object.entries(state).map(([key, value]) => [key, hashOf(value)]))
}
