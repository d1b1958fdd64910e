// Turning ticks and requests into queued runs.

import { withEngine } from '../../js-shims/engine/engine.js'
import type { RunRefusal } from '../../js-shims/generated/engine.js'
import { newRunId } from '../../js-shims/journal/history-store.js'
import type { Trigger } from '../client/types.js'
import type { Database } from './database.js'
import { HttpError } from './errors.js'
import type { RunHistory, StoredRun } from './history.js'
import type { Loops, StoredLoop } from './loops.js'

export interface TriggerRequest {
  trigger: Trigger['kind']
  vars?: Record<string, unknown>
  sessionID?: string
  /** The sender's id for a webhook delivery. A repeated delivery gets the first one's run, and starts none. */
  delivery?: string
}

/** Each change is one transaction, so a crash neither loses nor doubles a tick or a count. */
export class Schedule {
  readonly #database: Database
  readonly #loops: Loops
  readonly #history: RunHistory

  constructor(database: Database, loops: Loops, history: RunHistory) {
    this.#database = database
    this.#loops = loops
    this.#history = history
  }

  request(id: string, request: TriggerRequest): StoredRun {
    return this.#database.transaction(() => {
      const earlier = request.delivery && this.#history.delivered(id, request.delivery)
      if (earlier) return earlier
      const loop = this.#loops.get(id)
      const refusal = this.#refusal(loop, request)
      if (refusal) throw new HttpError(refusal.isTemporary ? 429 : 400, refusal.message)
      return this.#enqueue(loop, request)
    })
  }

  tick(): void {
    const now = Date.now()
    if (this.#loops.nextDue() > now) return
    this.#database.transaction(() => {
      for (const due of this.#loops.due(now)) {
        const [loop, request] = [this.#loops.advanceTick(due, now), { trigger: due.definition.trigger.kind }]
        const refusal = this.#refusal(loop, request)
        if (refusal) this.#skip(loop, request, refusal.message)
        else this.#enqueue(loop, request)
      }
    })
  }

  #refusal(
    { id, enabled, runCount, definition: { maxRuns } }: StoredLoop,
    { trigger }: TriggerRequest,
  ): RunRefusal | null {
    const [openRuns, runsLeft] = [this.#history.open(id).length, maxRuns && maxRuns - runCount]
    return withEngine((engine) => engine.refuseRun({ trigger, enabled, openRuns, runsLeft }))
  }

  #enqueue(loop: StoredLoop, request: TriggerRequest): StoredRun {
    this.#loops.save({ ...loop, runCount: loop.runCount + 1 })
    const more = { vars: JSON.stringify(request.vars ?? {}), delivery: request.delivery ?? null }
    return this.#history.save(this.#newRun(loop, request), more)
  }

  /** Consecutive skipped ticks share one row. Otherwise a run that waits at a gate all weekend would flood the history. */
  #skip(loop: StoredLoop, request: TriggerRequest, error: string): void {
    const [last] = this.#history.page({ loopId: loop.id }, 1)
    const run = last?.status === 'skipped' ? last : this.#newRun(loop, request)
    const details = { ...run.details, error, ticks: (run.details.ticks ?? 0) + 1 }
    this.#history.save({ ...run, status: 'skipped', pending: null, details })
  }

  #newRun({ id: loopId, directory, name }: StoredLoop, { trigger, sessionID }: TriggerRequest): StoredRun {
    let id = newRunId()
    while (this.#history.find(id)) id = newRunId()
    // A loop's runs keep their order, also within a millisecond or when the clock is set back.
    const createdAt = Math.max(Date.now(), (this.#history.page({ loopId }, 1)[0]?.createdAt ?? 0) + 1)
    const blank = { journalSize: 0, costUsd: 0, details: { loop: name, sessionID } }
    return { ...blank, id, loopId, directory, trigger, createdAt, status: 'queued', pending: 'run' }
  }
}
