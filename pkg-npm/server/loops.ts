// The definitions, with the state of their schedules.

import { isDeepStrictEqual } from 'node:util'
import type { LoopDefinition, ScheduledLoop } from '../client/types.js'
import { type Database, isoTime } from './database.js'
import { Refused } from './errors.js'
import type { Events } from './events.js'
import { maskedVars } from './masked-vars.js'
import { hashOf, newId, newSecret } from './tokens.js'
import type { NextTick } from './triggers.js'

interface Row {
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

export interface StoredLoop extends Omit<Row, 'definition' | 'enabled'> {
  definition: LoopDefinition
  enabled: boolean
  /** Set only on what the call that made it returns. */
  secret?: string
}

export class Loops {
  readonly #database: Database
  readonly #events: Events
  readonly #nextTick: NextTick

  constructor(database: Database, events: Events, nextTick: NextTick) {
    this.#database = database
    this.#events = events
    this.#nextTick = nextTick
  }

  find(id: string | null): StoredLoop | undefined {
    return this.#select('id = ?', id)[0]
  }

  get(id: string): StoredLoop {
    const loop = this.find(id)
    if (!loop) throw new Refused(404, `there is no loop with the id ${JSON.stringify(id)}`)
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
    return this.#database.get<Row>('SELECT min(nextAt) AS nextAt FROM loops')?.nextAt ?? Number.POSITIVE_INFINITY
  }

  directories(): string[] {
    return this.#database.all<Row>('SELECT DISTINCT directory FROM loops').map((row) => row.directory)
  }

  /** A set-up script may run again and again, so the next tick, a pause and the secret stay unless they must change. */
  define(directory: string, definition: LoopDefinition, enabled: boolean | undefined, old?: StoredLoop): StoredLoop {
    const [now, { name, trigger }] = [Date.now(), definition]
    if ((this.named(directory, name)?.id ?? old?.id) !== old?.id) throw new Refused(400, `name: "${name}" is taken`)
    if (this.#nextTick(trigger, now) === null && trigger.kind === 'cron') {
      throw new Refused(400, `trigger.expression: "${trigger.expression}" never comes`)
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
    if (loop.definition.trigger.kind !== 'webhook') throw new Refused(400, 'the loop has no webhook trigger')
    const secret = newSecret()
    return { ...this.save({ ...loop, secretHash: hashOf(secret) }), secret }
  }

  /** A loop that is paused or has had its runs has no next tick, and gets one from now when it goes on. */
  save({ secret: _, ...loop }: StoredLoop): StoredLoop {
    const { trigger, maxRuns = Number.POSITIVE_INFINITY } = loop.definition
    const nextAt = loop.enabled && loop.runCount < maxRuns ? (loop.nextAt ?? this.#nextTick(trigger, Date.now())) : null
    const definition = JSON.stringify(loop.definition)
    this.#database.save<Row>('loops', { ...loop, nextAt, definition, enabled: Number(loop.enabled) })
    this.#events.publish(loop.directory, { type: 'loop', loopID: loop.id })
    return { ...loop, nextAt }
  }

  /** However many ticks have passed by `now`, they were one. */
  pastTick(loop: StoredLoop, now: number): StoredLoop {
    return this.save({ ...loop, nextAt: this.#nextTick(loop.definition.trigger, now, loop.nextAt ?? now) })
  }

  delete({ id, directory }: StoredLoop): void {
    this.#database.run('DELETE FROM loops WHERE id = ?', id)
    this.#events.publish(directory, { type: 'loop', loopID: id })
  }

  #select(where: string, ...values: (string | number | null)[]): StoredLoop[] {
    const rows = this.#database.all<Row>(`SELECT * FROM loops WHERE ${where}`, ...values)
    return rows.map((row) => ({ ...row, definition: JSON.parse(row.definition), enabled: row.enabled === 1 }))
  }
}

export function shownLoop(loop: StoredLoop, lastRun: ScheduledLoop['lastRun']): ScheduledLoop {
  const { id, directory, definition, enabled, runCount, nextAt, secret } = loop
  const [createdAt, updatedAt] = [isoTime(loop.createdAt), isoTime(loop.updatedAt)]
  const nextRunAt = nextAt === null ? null : isoTime(nextAt)
  const vars = definition.vars && { vars: maskedVars(definition.vars) }
  return { id, ...definition, ...vars, directory, enabled, runCount, nextRunAt, lastRun, createdAt, updatedAt, secret }
}
