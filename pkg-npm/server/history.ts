// The table of runs. It is the queue, and an index of the journals. Where a row and a journal differ, the journal is right.

import { existsSync, statSync } from 'node:fs'
import { HistoryRun } from '../../js-shims/journal/history-store.js'
import { summarize } from '../../js-shims/journal/summary.js'
import type { HourlyCost, Run } from '../client/types.js'
import { type Database, isoTime } from './database.js'
import { HttpError } from './errors.js'
import type { EventStreams } from './events.js'

const OPEN = "status IN ('queued', 'running', 'suspended')"
const COLUMNS = 'id, directory, loopId, trigger, createdAt, status, duty, journalSize, costUsd, facts'
const HOUR_MS = 3_600_000

export interface StoredRun extends Pick<Run, 'id' | 'directory' | 'trigger' | 'status' | 'costUsd'> {
  loopId: string | null
  createdAt: number
  /** What the server still has to do with the run. It is saved, so that a restart does not forget it. */
  pending: 'run' | 'abort' | null
  /** The journal's size when this row was last updated from it. Another size means that the row is out of date. */
  journalSize: number
  details: Omit<Run, 'id' | 'directory' | 'trigger' | 'status' | 'costUsd' | 'loopID' | 'createdAt'>
}

/** `pending` is stored in the column `duty`, and `details` as JSON in `facts`. */
type RunRow = Omit<StoredRun, 'pending' | 'details'> & { duty: StoredRun['pending']; facts: string }

export const journalOf = ({ id, directory }: Pick<StoredRun, 'id' | 'directory'>): HistoryRun =>
  new HistoryRun(id, directory)

/** 0 if the journal is missing or cannot be reached. */
export function journalSize(run: Pick<StoredRun, 'id' | 'directory'>): number {
  try {
    return statSync(journalOf(run).directory.journal).size
  } catch {
    return 0
  }
}

export function toApiRun({ id, loopId, directory, trigger, status, createdAt, costUsd, details }: StoredRun): Run {
  return { id, loopID: loopId, directory, trigger, status, createdAt: isoTime(createdAt), costUsd, ...details }
}

/** The run with its status, cost and details read from its journal. */
export function fromJournal(run: StoredRun): StoredRun {
  const size = journalSize(run)
  const { id, status, costUsd = 0, file, loop, ...details } = summarize(journalOf(run))
  const { loop: name, sessionID } = run.details
  return { ...run, status, costUsd, journalSize: size, details: { ...details, loop: name || (loop ?? ''), sessionID } }
}

export class RunHistory {
  readonly #database: Database
  readonly #events: EventStreams

  constructor(database: Database, events: EventStreams) {
    this.#database = database
    this.#events = events
  }

  /** `vars` are kept in the row until the run has journaled them. A webhook's `delivery` is accepted once. */
  save(run: StoredRun, more?: { vars: string | null; delivery?: string | null }): StoredRun {
    const { pending, details, ...columns } = run
    this.#database.save('runs', { ...columns, duty: pending, facts: JSON.stringify(details), ...more })
    this.#events.publish(run.directory, { type: 'run', run: toApiRun(run) })
    return run
  }

  find(id: string): StoredRun | undefined {
    return this.#select('id = ?', id)[0]
  }

  get(id: string): StoredRun {
    const run = this.find(id)
    if (!run) throw new HttpError(404, `there is no run with the id ${JSON.stringify(id)}`)
    return run
  }

  varsOf({ id }: StoredRun): Record<string, unknown> {
    return JSON.parse(
      this.#database.get<{ vars: string | null }>('SELECT vars FROM runs WHERE id = ?', id)?.vars ?? '{}',
    )
  }

  delivered(loopId: string, delivery: string): StoredRun | undefined {
    return this.#select('loopId = ? AND delivery = ?', loopId, delivery)[0]
  }

  /** Newest first. */
  page(of: { loopId: string } | { directory?: string }, limit: number, before?: string): StoredRun[] {
    const filters = Object.entries(of).filter(([, value]) => value !== undefined)
    const where = filters.map(([column]) => `${column} = ? AND `).join('')
    const { createdAt, id } = before ? this.get(before) : { createdAt: Number.MAX_SAFE_INTEGER, id: '' }
    const order = 'ORDER BY createdAt DESC, id DESC LIMIT ?'
    return this.#select(
      `${where}(createdAt, id) < (?, ?) ${order}`,
      ...filters.map(([, it]) => it),
      createdAt,
      id,
      limit,
    )
  }

  latest(loopId: string): StoredRun | undefined {
    return this.#select("loopId = ? AND status != 'skipped' ORDER BY createdAt DESC, id DESC LIMIT 1", loopId)[0]
  }

  /** Those that are queued, running or at a gate, of one loop or of all. */
  open(loopId?: string): StoredRun[] {
    const runs = loopId ? this.#select(`${OPEN} AND loopId = ?`, loopId) : this.#select(OPEN)
    return runs.filter(({ status }) => ['queued', 'running', 'suspended'].includes(status))
  }

  /** The runs that the server still has to run or abort, oldest first. */
  pendingRuns(): StoredRun[] {
    return this.#select('duty IS NOT NULL ORDER BY createdAt')
  }

  /** The oldest queued run whose loop has none running or suspended. A paused loop starts only manual runs and resumes. */
  next(): StoredRun | undefined {
    const others = `SELECT 1 FROM runs o WHERE o.loopId = runs.loopId AND o.${OPEN} AND o.status != 'queued'`
    const paused = 'SELECT 1 FROM loops WHERE loops.id = runs.loopId AND NOT enabled'
    const isFree = `NOT EXISTS (${others}) AND (trigger = 'manual' OR journalSize > 0 OR NOT EXISTS (${paused}))`
    return this.#select(`duty IS NOT NULL AND status = 'queued' AND ${isFree} ORDER BY createdAt LIMIT 1`)[0]
  }

  costs(directory: string | undefined, days: number): HourlyCost[] {
    const rows = this.#database.all<{ hour: number; costUsd: number; runs: number }>(
      `SELECT createdAt / ${HOUR_MS} AS hour, sum(costUsd) AS costUsd, count(*) AS runs FROM runs
       WHERE createdAt >= ? AND directory = coalesce(?, directory) AND status != 'skipped' GROUP BY hour ORDER BY hour`,
      Date.now() - days * 24 * HOUR_MS,
      directory ?? null,
    )
    return rows.map(({ hour, ...sums }) => ({ at: isoTime(hour * HOUR_MS), ...sums }))
  }

  idsIn(directory: string): Set<string> {
    return new Set(this.#database.all<RunRow>('SELECT id FROM runs WHERE directory = ?', directory).map(({ id }) => id))
  }

  #select(where: string, ...values: (string | number | null)[]): StoredRun[] {
    const rows = this.#database.all<RunRow>(`SELECT ${COLUMNS} FROM runs WHERE ${where}`, ...values)
    return rows.map(({ duty, facts, ...row }) => this.#refresh({ ...row, pending: duty, details: JSON.parse(facts) }))
  }

  /** Updates the row, as the CLI may have resumed, approved or pruned the run. A pruned run keeps its row and its cost. */
  #refresh(run: StoredRun): StoredRun {
    if (run.pending || run.journalSize === 0) return run
    const size = journalSize(run)
    if (size === 0) {
      // If the whole project is missing, its disk may only be unmounted, so leave the row as it is.
      if (run.status !== 'running' && !existsSync(run.directory)) return run
      const status = run.status === 'running' || run.status === 'suspended' ? 'cancelled' : run.status
      return this.save({ ...run, status, journalSize: 0 })
    }
    const hasDied = run.status === 'running' && journalOf(run).directory.owner() === undefined
    return size === run.journalSize && !hasDied ? run : this.save(fromJournal(run))
  }
}
