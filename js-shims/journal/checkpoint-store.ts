// A run that is kept in a checkpoint. The document is written when the run starts and stops. In between, a journal
// beside it takes each step, and counts only while the two have the same generation.

import { rmSync } from 'node:fs'
import { resolve } from 'node:path'
import { ifExists, randomName } from '../fs/files.js'
import { JOURNAL_FORMAT } from '../generated/constants.js'
import type { History } from '../generated/engine.js'
import type { Vars } from '../run/scope.js'
import {
  type Checkpoint,
  contents,
  directoryOf,
  emptyCheckpoint,
  outsideRecords,
  readCheckpoint,
  tables,
  writeCheckpoint,
} from './checkpoint-file.js'
import type { RunDirectory } from './directory.js'
import { EffectsAndWaits } from './effects-and-waits.js'
import { JournalFile, readJournal } from './file.js'
import { Journal } from './journal.js'
import { type JournalRecord, type Numbered, ofType } from './records.js'
import { startRecord } from './start.js'
import type { Store } from './store.js'

export interface CheckpointOptions {
  loop: string
  session: string
  vars: Vars
  file: string
  resumeFrom: string | undefined
  keep: boolean
}

/** The document has effects and waits in tables of its own, and nothing reads a stopped run's prompts or children. */
const NOT_FOLDED: readonly JournalRecord['type'][] = ['effect', 'wait', 'prompt', 'child']

export function openCheckpoint(options: CheckpointOptions): Store {
  const file = resolve(options.file)
  const source = options.resumeFrom === undefined ? file : resolve(options.resumeFrom)
  const locked: RunDirectory[] = []
  const unlock = (): void => {
    for (const directory of locked) directory.unlock()
  }
  try {
    for (const path of new Set([file, source])) {
      const directory = directoryOf(path)
      const owner = directory.lock()
      if (owner) throw new Error(`${path} is in use: its run is already going on, in process ${owner}`)
      locked.push(directory)
    }
    if (source !== file || options.resumeFrom === undefined) refuseOverwrite(file, options.loop)
    return createStore(options, file, options.resumeFrom === undefined ? undefined : load(source), unlock)
  } catch (error) {
    unlock()
    throw error
  }
}

/** A run starts afresh over an old checkpoint, but not over another loop's record of what it has done to the world. */
function refuseOverwrite(file: string, loop: string): void {
  let old: Checkpoint | undefined
  try {
    old = readCheckpoint(file)
  } catch {
    return
  }
  if (old?.loop && old.loop !== loop && Object.keys({ ...old.effects, ...old.waits }).length > 0) {
    throw new Error(
      `${file} holds the effects or waits of another loop, "${old.loop}". Delete it, or use another file.`,
    )
  }
}

interface Loaded {
  document: Checkpoint
  records: Numbered[]
  effectsAndWaits: EffectsAndWaits
  byPosition?: History['byPosition']
}

function load(file: string): Loaded | undefined {
  const document = readCheckpoint(file)
  if (!document) return undefined
  const [own, directory] = [document.journal, directoryOf(file)]
  const beside = ifExists(() => readJournal(directory.journal))?.records ?? []
  const newer = own && ofType(beside, 'start')[0]?.generation === own.generation ? beside.slice(1) : []
  // An answer goes with its wait, if the document was edited to make that wait again.
  const stands = (record: Numbered): boolean =>
    record.type !== 'release' || Object.hasOwn(document.waits ?? {}, record.key)
  const records = [...(own?.records ?? []).filter(stands), ...newer]
  const effectsAndWaits = new EffectsAndWaits()
  effectsAndWaits.load([...outsideRecords(document), ...records])
  const edit = (after: string, writes: Checkpoint['state'], deletes: string[]): Numbered => {
    return { seq: (records.at(-1)?.seq ?? 0) + 1, type: 'edit', after, writes, deletes }
  }

  if (own?.lastCompletedIndex !== document.lastCompletedIndex) {
    const undone = compensatedSteps(effectsAndWaits)
    const kept = records.filter(({ type }) => type !== 'step' && type !== 'edit')
    const byPosition = { count: Math.max(0, document.lastCompletedIndex + 1), undone }
    return { document, effectsAndWaits, byPosition, records: [...kept, edit('', document.state, [])] }
  }

  const hashes = hashesOf(document.state)
  const edited = new Set(Object.keys({ ...own.hashes, ...hashes }).filter((key) => own.hashes[key] !== hashes[key]))
  if (edited.size > 0) {
    const finished = ofType(newer, 'step').findLast(({ path, status }) => status === 'ok' && !/[/[]/.test(path))
    const writes = Object.fromEntries(Object.entries(document.state).filter(([key]) => edited.has(key)))
    records.push(
      edit(
        finished?.path ?? own.after,
        writes,
        [...edited].filter((key) => !Object.hasOwn(writes, key)),
      ),
    )
  }
  return { document, effectsAndWaits, records }
}

function createStore(options: CheckpointOptions, file: string, past: Loaded | undefined, unlock: () => void): Store {
  const { loop, session } = options
  const directory = directoryOf(file)
  const generation = randomName() + randomName()
  let folded: Numbered[] = []
  const write = (document: Checkpoint, generation: string, after: string, records: Numbered[]): void => {
    const { lastCompletedIndex, state } = document
    folded = records.filter(({ type }) => !NOT_FOLDED.includes(type))
    const journal = {
      format: JOURNAL_FORMAT,
      generation,
      lastCompletedIndex,
      hashes: hashesOf(state),
      after,
      records: folded,
    }
    writeCheckpoint(file, { ...document, loop, session, journal }, directory)
  }

  const journal: Journal = new Journal(past?.records ?? [], (held) => {
    const document = past ? { ...past.document, ...tables(past.effectsAndWaits) } : emptyCheckpoint(loop, session)
    const records = [...journal.past, ...held.map((line): Numbered => JSON.parse(line))]
    if (!past) directory.drain(() => {})
    write(document, generation, document.journal?.after ?? '', records)
    const opened = new JournalFile(directory.journal, 0)
    opened.append(JSON.stringify({ ...startRecord(loop, {}), generation }), false)
    return opened
  })
  journal.append(startRecord(loop, options.vars, journal.past))

  return {
    journal,
    directory,
    checkpoint: options.file,
    history: {
      ...journal.history,
      loop: past?.document.loop,
      byPosition: past?.byPosition,
      resumedFrom: past && options.resumeFrom,
    },
    effectsAndWaits: past?.effectsAndWaits ?? new EffectsAndWaits(),
    end({ state, run }, { status, passed, after }): void {
      if (status === 'completed' && !options.keep) {
        rmSync(file, { force: true })
        rmSync(directory.journal, { force: true })
        directory.drain(() => {})
        return
      }
      journal.saveRest(state, after)
      const newer = journal.written().slice(1)
      const isIn = (name: string, path: string): boolean =>
        path.startsWith(name) && /^($|[/[#])/.test(path.slice(name.length))
      const compensated = compensatedSteps(run.effectsAndWaits)
      const undone = passed.findIndex((name) => compensated.some((path) => isIn(name, path)))
      const completedSteps = undone < 0 ? passed : passed.slice(0, undone)
      const progress = { completedSteps, lastCompletedIndex: completedSteps.length - 1 }
      const document = { ...emptyCheckpoint(loop, session), ...progress, ...contents(state, run.effectsAndWaits) }
      write(document, randomName() + randomName(), after, [...folded, ...newer])
      rmSync(directory.journal, { force: true })
    },
    close(): void {
      journal.close()
      unlock()
    },
  }
}

function compensatedSteps({ effects }: EffectsAndWaits): string[] {
  return [...effects.values()].flatMap(({ name, step, compensation }) => (compensation ? [step?.path ?? name] : []))
}

function hashesOf(state: Checkpoint['state']): Record<string, string> {
  const { hash } = process.getBuiltinModule('node:crypto')
  const hashOf = (value: unknown): string => hash('sha256', JSON.stringify(value), 'base64').slice(0, 16)
  return Object.fromEntries(Object.entries(state).map(([key, value]) => [key, hashOf(value)]))
}
