// The definitions, with the state of their schedules.

import { isDeepStrictEqual } from 'node:util'
import type { LoopDefinition, ScheduledLoop } from '../client/types.js'
import { type Database, isoTime } from './database.js'
import { HttpError } from './errors.js'
import type { EventStreams } from './events.js'
import { maskedVars } from './masked-vars.js'
import { hashOf, newId, newSecret } from './tokens.js'
import type { NextTick } from './triggers.js'

interface LoopRow {
  id: string
  directory: string
  name: string
  definition: string
  enabled: number
  runCount: number
  nextAt: number | null
  secretHash: string | null
  createdAt: number
  updatedAt: number
}

export interface StoredLoop extends Omit<LoopRow, 'definition' | 'enabled'> {
  definition: LoopDefinition
  enabled: boolean
  /** A webhook's secret. Only its hash is stored, so it is set only just after it was made. */
  secret?: string
}

export class Loops {
  readonly #database: Database
  readonly #events: EventStreams
  readonly #nextTick: NextTick

  constructor(database: Database, events: EventStreams, nextTick: NextTick) {
    this.#database = database
    this.#events = events
    this.#nextTick = nextTick
  }

  find(id: string | null): StoredLoop | undefined {
    return this.#select('id = ?', id)[0]
  }

  get(id: string): StoredLoop {
    const loop = this.find(id)
    if (!loop) throw new HttpError(404, `there is no loop with the id ${JSON.stringify(id)}`)
    return loop
  }

  named(directory: string, name: string): StoredLoop | undefined {
    return this.#select('directory = ? AND name = ?', directory, name)[0]
  }

  list(directory: string | undefined): StoredLoop[] {
    return this.#select('directory = coalesce(?, directory) ORDER BY name, directory', directory ?? null)
  }

  due(now: number): StoredLoop[] {
    return this.#select('nextAt <= ? ORDER BY nextAt', now)
  }

  nextDue(): number {
    return this.#database.get<LoopRow>('SELECT min(nextAt) AS nextAt FROM loops')?.nextAt ?? Number.POSITIVE_INFINITY
  }

  directories(): string[] {
    return this.#database.all<LoopRow>('SELECT DISTINCT directory FROM loops').map((row) => row.directory)
  }

  /** Saving the same definition again, as a set-up script does, keeps the next tick, a pause and the webhook's secret. */
  define(directory: string, definition: LoopDefinition, enabled: boolean | undefined, old?: StoredLoop): StoredLoop {
    const [now, { name, trigger }] = [Date.now(), definition]
    if ((this.named(directory, name)?.id ?? old?.id) !== old?.id) throw new HttpError(400, `name: "${name}" is taken`)
    if (this.#nextTick(trigger, now) === null && trigger.kind === 'cron') {
      throw new HttpError(400, `trigger.expression: "${trigger.expression}" never comes`)
    }
    const loop = {
      ...(old ?? { id: newId(), runCount: 0, createdAt: now }),
      directory,
      name,
      definition,
      enabled: enabled ?? old?.enabled ?? true,
      nextAt: old && isDeepStrictEqual(old.definition.trigger, trigger) ? old.nextAt : null,
      secretHash: trigger.kind === 'webhook' ? (old?.secretHash ?? null) : null,
      updatedAt: now,
    }
    return trigger.kind === 'webhook' && !loop.secretHash ? this.withNewSecret(loop) : this.save(loop)
  }

  withNewSecret(loop: StoredLoop): StoredLoop {
    if (loop.definition.trigger.kind !== 'webhook') throw new HttpError(400, 'the loop has no webhook trigger')
    const secret = newSecret()
    return { ...this.save({ ...loop, secretHash: hashOf(secret) }), secret }
  }

  /** A loop that is paused or has reached `maxRuns` has no next tick. Once it may run again, its schedule starts from now. */
  save({ secret: _, ...loop }: StoredLoop): StoredLoop {
    const { trigger, maxRuns = Number.POSITIVE_INFINITY } = loop.definition
    const nextAt = loop.enabled && loop.runCount < maxRuns ? (loop.nextAt ?? this.#nextTick(trigger, Date.now())) : null
    const definition = JSON.stringify(loop.definition)
    this.#database.save<LoopRow>('loops', { ...loop, nextAt, definition, enabled: Number(loop.enabled) })
    this.#events.publish(loop.directory, { type: 'loop', loopID: loop.id })
    return { ...loop, nextAt }
  }

  /** Moves the next tick past `now`. Ticks that were missed, as while the machine slept, count as one. */
  advanceTick(loop: StoredLoop, now: number): StoredLoop {
    return this.save({ ...loop, nextAt: this.#nextTick(loop.definition.trigger, now, loop.nextAt ?? now) })
  }

  delete({ id, directory }: StoredLoop): void {
    this.#database.run('DELETE FROM loops WHERE id = ?', id)
    this.#events.publish(directory, { type: 'loop', loopID: id })
  }

  #select(where: string, ...values: (string | number | null)[]): StoredLoop[] {
    const rows = this.#database.all<LoopRow>(`SELECT * FROM loops WHERE ${where}`, ...values)
    return rows.map((row) => ({ ...row, definition: JSON.parse(row.definition), enabled: row.enabled === 1 }))
  }
}

export function toApiLoop(loop: StoredLoop, lastRun: ScheduledLoop['lastRun']): ScheduledLoop {
  const { id, directory, definition, enabled, runCount, nextAt, secret } = loop
  const [createdAt, updatedAt] = [isoTime(loop.createdAt), isoTime(loop.updatedAt)]
  const nextRunAt = nextAt === null ? null : isoTime(nextAt)
  const vars = definition.vars && { vars: maskedVars(definition.vars) }
  return { id, ...definition, ...vars, directory, enabled, runCount, nextRunAt, lastRun, createdAt, updatedAt, secret }
}
