// The table of runs: the queue, and an index of the journals, which stay the truth about any run that has one.

import { existsSync, statSync } from 'node:fs'
import { HistoryRun } from '../../js-shims/journal/history-store.js'
import { summarize } from '../../js-shims/journal/summary.js'
import type { HourlyCost, Run } from '../client/types.js'
import { type Database, isoTime } from './database.js'
import { Refused } from './errors.js'
import type { Events } from './events.js'

const OPEN = "status IN ('queued', 'running', 'suspended')"
const COLUMNS = 'id, directory, loopId, trigger, createdAt, status, duty, journalSize, costUsd, facts'
const HOUR_MS = 3_600_000

export interface StoredRun extends Pick<Run, 'id' | 'directory' | 'trigger' | 'status' | 'costUsd'> {
  loopId: string | null
  createdAt: number
  /** What the server has yet to do with it, also after a restart. */
  duty: 'run' | 'abort' | null
  /** When this row was last taken from the journal. */
  journalSize: number
  facts: Omit<Run, 'id' | 'directory' | 'trigger' | 'status' | 'costUsd' | 'loopID' | 'createdAt'>
}

type Row = Omit<StoredRun, 'facts'> & { facts: string }

export const journalOf = ({ id, directory }: Pick<StoredRun, 'id' | 'directory'>): HistoryRun =>
  new HistoryRun(id, directory)

/** 0 if it is not there, or out of reach. */
export function journalSize(run: Pick<StoredRun, 'id' | 'directory'>): number {
  try {
    return statSync(journalOf(run).directory.journal).size
  } catch {
    return 0
  }
}

export function shownRun({ id, loopId, directory, trigger, status, createdAt, costUsd, facts }: StoredRun): Run {
  return { id, loopID: loopId, directory, trigger, status, createdAt: isoTime(createdAt), costUsd, ...facts }
}

/** The run as its journal has it. */
export function asJournaled(run: StoredRun): StoredRun {
  const size = journalSize(run)
  const { id, status, costUsd = 0, file, loop, ...facts } = summarize(journalOf(run))
  const { loop: name, sessionID } = run.facts
  return { ...run, status, costUsd, journalSize: size, facts: { ...facts, loop: name || (loop ?? ''), sessionID } }
}

export class History {
  readonly #database: Database
  readonly #events: Events

  constructor(database: Database, events: Events) {
    this.#database = database
    this.#events = events
  }

  /** `vars` wait here until the journal has them. A webhook's `delivery` is accepted once. */
  save(run: StoredRun, more?: { vars: string | null; delivery?: string | null }): StoredRun {
    this.#database.save('runs', { ...run, facts: JSON.stringify(run.facts), ...more })
    this.#events.publish(run.directory, { type: 'run', run: shownRun(run) })
    return run
  }

  find(id: string): StoredRun | undefined {
    return this.#select('id = ?', id)[0]
  }

  get(id: string): StoredRun {
    const run = this.find(id)
    if (!run) throw new Refused(404, `there is no run with the id ${JSON.stringify(id)}`)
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

  /** Oldest first. */
  inHand(): StoredRun[] {
    return this.#select('duty IS NOT NULL ORDER BY createdAt')
  }

  /** The oldest queued run whose loop has no other going. A pause holds back all that nobody asked for by hand. */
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
    return new Set(this.#database.all<Row>('SELECT id FROM runs WHERE directory = ?', directory).map(({ id }) => id))
  }

  #select(where: string, ...values: (string | number | null)[]): StoredRun[] {
    const rows = this.#database.all<Row>(`SELECT ${COLUMNS} FROM runs WHERE ${where}`, ...values)
    return rows.map((row) => this.#fresh({ ...row, facts: JSON.parse(row.facts) }))
  }

  /** The CLI may have resumed, approved or pruned it. A pruned run keeps its row, and with that its cost. */
  #fresh(run: StoredRun): StoredRun {
    if (run.duty || run.journalSize === 0) return run
    const size = journalSize(run)
    if (size === 0) {
      // A project that is away, as on a disk that is not mounted, may come back.
      if (run.status !== 'running' && !existsSync(run.directory)) return run
      const status = run.status === 'running' || run.status === 'suspended' ? 'cancelled' : run.status
      return this.save({ ...run, status, journalSize: 0 })
    }
    const hasDied = run.status === 'running' && journalOf(run).directory.owner() === undefined
    return size === run.journalSize && !hasDied ? run : this.save(asJournaled(run))
  }
}
