// Bringing the CLI's runs into the history. A folder is listed once and then watched, as it may hold 100,000 runs.

import { existsSync, type FSWatcher, readdirSync, statSync, watch } from 'node:fs'
import { join } from 'node:path'
import { ifExists } from '../../js-shims/fs/files.js'
import { runsFolder, settleRunsFolder } from '../../js-shims/journal/runs-folder.js'
import type { Database } from './database.js'
import { fromJournal, journalSize, type RunHistory, type StoredRun } from './history.js'

const BATCH = 500

interface WatchedFolder {
  /** Changes if the folder is deleted and made again. */
  identity: string
  watcher: FSWatcher
  unseen: Set<string>
}

export class CliRuns {
  readonly #database: Database
  readonly #history: RunHistory
  readonly #folders = new Map<string, WatchedFolder | undefined>()

  constructor(database: Database, history: RunHistory) {
    this.#database = database
    this.#history = history
  }

  follow(directory: string): void {
    if (!this.#folders.has(directory)) this.#folders.set(directory, undefined)
  }

  /** A large history is taken in batches, newest first, so that the server goes on answering. True if more runs are left. */
  catchUp(): boolean {
    let left = BATCH
    for (const directory of this.#folders.keys()) {
      const unseen = this.#unseen(directory)
      if (!unseen?.size) continue
      this.#database.transaction(() => {
        for (const id of unseen) if (this.#index(directory, id) && unseen.delete(id) && --left <= 0) return
      })
    }
    return left <= 0
  }

  close(): void {
    for (const folder of this.#folders.values()) folder?.watcher.close()
  }

  /** A project that cannot be read now is tried again, and must not hide the others. */
  #unseen(directory: string): Set<string> | undefined {
    try {
      return this.#watched(directory)?.unseen
    } catch {
      return undefined
    }
  }

  #watched(directory: string): WatchedFolder | undefined {
    const [path, known] = [settleRunsFolder(directory), this.#folders.get(directory)]
    const stats = ifExists(() => statSync(path))
    const identity = stats?.isDirectory() ? `${stats.ino} ${stats.birthtimeMs}` : undefined
    if (identity === known?.identity) return known
    known?.watcher.close()
    this.#folders.set(directory, undefined)
    if (!identity) return undefined

    const unseen = new Set<string>()
    const watcher = watch(path, (_, id) => id && unseen.add(id)).on('error', () =>
      this.#folders.set(directory, undefined),
    )
    const indexed = this.#history.idsIn(directory)
    for (const id of readdirSync(path).sort().reverse()) if (!indexed.has(id)) unseen.add(id)
    this.#folders.set(directory, { identity, watcher, unseen })
    return this.#folders.get(directory)
  }

  /** Adds a run to the history. False means try again later: the run has not written its journal yet. */
  #index(directory: string, id: string): boolean {
    if (id.startsWith('.') || this.#history.find(id)) return true
    if (journalSize({ id, directory }) === 0) return !existsSync(join(runsFolder(directory), id))
    const blank = { loopId: null, pending: null, createdAt: 0, journalSize: 0, costUsd: 0, details: { loop: '' } }
    const run: StoredRun = fromJournal({ ...blank, id, directory, trigger: 'cli', status: 'running' })
    this.#history.save({ ...run, createdAt: Date.parse(run.details.startedAt ?? '') || Date.now() })
    return true
  }
}
