// What programs do with a checkpoint from outside its run.

import { existsSync, rmSync } from 'node:fs'
import {
  directoryOf,
  readCheckpoint,
  recordsOfTables,
  tables,
  writeCheckpoint,
} from '../../js-shims/journal/checkpoint-file.js'
import { EffectsAndWaits } from '../../js-shims/journal/effects-and-waits.js'

export function checkpointExists(file: string): boolean {
  return existsSync(file)
}

/** Deletes a checkpoint, with what a crashed run left beside it. */
export function deleteCheckpoint(file: string): void {
  rmSync(file, { force: true })
  const directory = directoryOf(file)
  if (directory.owner() === undefined) rmSync(directory.path, { recursive: true, force: true })
}

/** The payload goes into the inbox, and from there into the document if the run is stopped. */
export function deliver(file: string, key: string, payload: unknown): void {
  const directory = directoryOf(file)
  if (!readCheckpoint(file) && directory.owner() === undefined) {
    throw new Error(`cannot deliver "${key}": there is no checkpoint at ${file}`)
  }
  directory.post(key, payload)
  if (directory.tryLock() !== undefined) return
  try {
    // After a crash the journal is newer than the document, and the resume reads both and the inbox.
    const document = existsSync(directory.journal) ? undefined : readCheckpoint(file)
    if (!document) return
    directory.drain((deliveries) => {
      const effectsAndWaits = new EffectsAndWaits()
      effectsAndWaits.load(recordsOfTables(document))
      for (const delivery of deliveries) effectsAndWaits.accept(delivery)
      writeCheckpoint(file, { ...document, waits: tables(effectsAndWaits).waits }, directory)
    })
  } finally {
    directory.unlock()
  }
}
