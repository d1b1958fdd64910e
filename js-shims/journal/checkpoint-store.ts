// A run that is kept in a checkpoint. The document is written when the run starts and stops. In between, a journal
// beside it takes each step, and counts only while the two have the same generation.

import { rmSync } from 'node:fs'
import { resolve } from 'node:path'
import { withEngine } from '../engine/engine.js'
import { randomName } from '../fs/files.js'
import { JOURNAL_FORMAT } from '../generated/constants.js'
import type { Vars } from '../run/scope.js'
import {
  type Checkpoint,
  contents,
  directoryOf,
  emptyCheckpoint,
  readCheckpoint,
  tables,
  writeCheckpoint,
} from './checkpoint-file.js'
import { compensatedSteps, hashesOf, type Imported, importCheckpoint, type Line, lineOf } from './checkpoint-import.js'
import type { RunDirectory } from './directory.js'
import { EffectsAndWaits } from './effects-and-waits.js'
import { JournalFile } from './file.js'
import { Journal } from './journal.js'
import { JournalIndex } from './journal-index.js'
import type { JournalRecord } from './records.js'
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
function isExported({ type }: JournalRecord): boolean {
  return type !== 'effect' && type !== 'wait' && type !== 'prompt' && type !== 'child'
}

export async function openCheckpoint(options: CheckpointOptions): Promise<Store> {
  const file = resolve(options.file)
  const source = options.resumeFrom === undefined ? file : resolve(options.resumeFrom)
  const locked: RunDirectory[] = []
  const unlock = (): void => {
    for (const directory of locked) directory.unlock()
  }
  try {
    for (const path of new Set([file, source])) {
      const directory = directoryOf(path)
      const owner = await directory.lock()
      if (owner) throw new Error(`${path} is in use: its run is already going on, in process ${owner}`)
      locked.push(directory)
    }
    if (source !== file || options.resumeFrom === undefined) refuseOverwrite(file, options.loop)
    return createStore(options, file, options.resumeFrom === undefined ? undefined : importCheckpoint(source), unlock)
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

function createStore(options: CheckpointOptions, file: string, past: Imported | undefined, unlock: () => void): Store {
  const { loop, session } = options
  const directory = directoryOf(file)
  const generation = randomName() + randomName()
  let exported: string[] = []
  let beside: JournalFile | undefined
  const write = (document: Checkpoint, generation: string, after: string): void => {
    const { lastCompletedIndex, state } = document
    const hashes = hashesOf(state)
    const journal = { format: JOURNAL_FORMAT, generation, lastCompletedIndex, hashes, after, records: exported }
    writeCheckpoint(file, { ...document, loop, session, journal }, directory)
  }

  const journal = new Journal(JournalIndex.of(past?.lines.map(({ record }) => record) ?? []), (held) => {
    const document = past ? { ...past.document, ...tables(past.effectsAndWaits) } : emptyCheckpoint(loop, session)
    const lines: Line[] = [...(past?.lines ?? []), ...held.map((json) => lineOf(JSON.parse(json)))]
    exported = lines.filter(({ record }) => isExported(record)).map(({ text }) => text)
    if (!past) directory.drain(() => {})
    write(document, generation, document.journal?.after ?? '')
    beside = new JournalFile(directory.journal, 0)
    beside.append([JSON.stringify({ seq: lines.at(-1)?.record.seq, ...startRecord(loop, {}), generation })], false)
    return beside
  })
  journal.append(startRecord(loop, options.vars, journal.past))

  return {
    journal,
    directory,
    checkpoint: options.file,
    history: {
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
      for (const [record, line] of beside?.read().lines() ?? []) {
        if (record.type !== 'start' && isExported(record)) exported.push(line.toString())
      }
      const compensated = compensatedSteps(run.effectsAndWaits)
      const count =
        compensated.length > 0 ? withEngine((engine) => engine.completedCount(passed, compensated)) : undefined
      const completedSteps = passed.slice(0, count)
      const progress = { completedSteps, lastCompletedIndex: completedSteps.length - 1 }
      const document = { ...emptyCheckpoint(loop, session), ...progress, ...contents(state, run.effectsAndWaits) }
      write(document, randomName() + randomName(), after)
      rmSync(directory.journal, { force: true })
    },
    close(): void {
      journal.close()
      unlock()
    },
  }
}
