// Seeing queued runs through, a limited number at a time.

import type { ChildProcess } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { secretsIn } from '../../js-shims/journal/marks.js'
import { ofType, type WaitRecord } from '../../js-shims/journal/records.js'
import { Secrets } from '../../js-shims/secrets/secrets.js'
import { LONGEST_TIMEOUT_MS } from '../../js-shims/util/timers.js'
import { errorMessage } from '../../js-shims/util/values.js'
import type { RunEvent } from '../client/types.js'
import { type Actions, prepare, start, whileLocked } from './attempt.js'
import { isoTime } from './database.js'
import { Refused } from './errors.js'
import type { Events } from './events.js'
import { STOP_GRACE_MS } from './grace.js'
import { asJournaled, type History, journalOf, journalSize, type StoredRun } from './history.js'
import type { Loops } from './loops.js'
import { transcribe } from './transcript.js'

const POLL_MS = 50

interface Active {
  child?: ChildProcess
  done?: Promise<void>
  /** The time limit for which it had to be killed. */
  overstayed?: number
}

export interface RunnerParts {
  loops: Loops
  history: History
  events: Events
  actions: Actions
  concurrency: number
}

export class Runner {
  readonly #parts: RunnerParts
  readonly #active = new Map<string, Active>()
  #isStopping = false

  /** What the last server had in hand goes on first. */
  constructor(parts: RunnerParts) {
    this.#parts = parts
    for (const run of parts.history.inHand()) {
      if (run.duty === 'abort') this.#attend(run)
      else parts.history.save({ ...run, status: 'queued' })
    }
  }

  dispatch(): void {
    const { history, concurrency } = this.#parts
    while (!this.#isStopping && this.#active.size < concurrency) {
      const run = history.next()
      if (!run || this.#active.has(run.id)) return
      this.#attend(history.save({ ...run, status: 'running' }))
    }
  }

  resume(run: StoredRun): StoredRun {
    if (run.duty || run.status === 'running') throw new Refused(400, `the run is ${run.status} already`)
    if (run.status === 'completed' && !run.facts.failedItems) {
      throw new Refused(400, 'the run has completed. Start a new one')
    }
    if (run.journalSize === 0) throw new Refused(400, 'the run has no journal to go on from. Start a new one')
    const { error, failedStep, finishedAt, limitReached, ...facts } = run.facts
    return this.#parts.history.save({ ...run, status: 'queued', duty: 'run', facts })
  }

  /** Goes on with a run whose gate has been answered. */
  answered(run: StoredRun): StoredRun {
    return run.duty || run.status === 'running' ? run : this.resume(run)
  }

  /** Resolves once it has stopped. The wish is saved first, so that a restart does not resume the run. */
  async abort(run: StoredRun): Promise<StoredRun> {
    const { history } = this.#parts
    if (!run.duty && run.status !== 'running' && run.status !== 'suspended') return run
    const marked = history.save({ ...run, duty: 'abort', status: 'running' })
    const active = this.#active.get(run.id) ?? this.#attend(marked)
    await this.#end(active)
    return history.get(run.id)
  }

  /** The runs stay in hand, for the next server. */
  async stop(): Promise<void> {
    this.#isStopping = true
    await Promise.all([...this.#active.values()].map((active) => this.#end(active)))
  }

  async #end({ child, done }: Active): Promise<void> {
    child?.kill('SIGTERM')
    const timer = setTimeout(() => child?.kill('SIGKILL'), STOP_GRACE_MS)
    await done
    clearTimeout(timer)
  }

  #attend({ id }: StoredRun): Active {
    const active: Active = {}
    this.#active.set(id, active)
    active.done = this.#attempt(id, active)
      .catch(errorMessage)
      .then((said) => this.#settle(id, active, said))
      .finally(() => this.#active.delete(id))
      .then(() => this.dispatch())
      .catch((error: unknown) => console.error(`error: run ${id}: ${errorMessage(error)}`))
    return active
  }

  /** Gives what went wrong, for when the journal does not say. */
  async #attempt(id: string, active: Active): Promise<string | undefined> {
    const { loops, history, actions } = this.#parts
    const isWanted = (): boolean => !this.#isStopping && history.get(id).duty === 'run'
    await this.#untilFree(id)
    const run = history.get(id)
    if (!isWanted()) return undefined
    if (journalSize(run) > run.journalSize && hasEnded(run, asJournaled(run))) return undefined
    if (run.journalSize > 0 && journalSize(run) === 0) {
      return `its journal is gone from ${journalOf(run).directory.path}`
    }
    const loop = loops.find(run.loopId)
    if (loop) await prepare(run, loop, history.varsOf(run), actions)
    if (!isWanted()) return undefined

    const { startedAt } = asJournaled(run).facts
    history.save({ ...run, journalSize: journalSize(run), facts: { ...run.facts, startedAt } })
    const { child, ended } = start(run, (event) => this.#heard(run, event))
    active.child = child
    // A run times itself out, but then waits for its steps to stop.
    const limit = loop?.definition.timeoutMs ?? Number.POSITIVE_INFINITY
    if (limit + STOP_GRACE_MS > LONGEST_TIMEOUT_MS) return ended
    const timer = setTimeout(() => {
      active.overstayed = limit
      child.kill('SIGKILL')
    }, limit + STOP_GRACE_MS)
    return ended.finally(() => clearTimeout(timer))
  }

  /** The CLI may be running it, or the last server's process may still be winding up. */
  async #untilFree(id: string): Promise<void> {
    const { directory } = journalOf(this.#parts.history.get(id))
    let [signalled, killAt] = [0, 0]
    for (let owner = directory.owner(); owner && !this.#isStopping; owner = directory.owner()) {
      if (owner !== signalled && this.#parts.history.get(id).duty === 'abort') {
        signalled = owner
        killAt = performance.now() + STOP_GRACE_MS
        process.kill(owner)
      } else if (owner === signalled && performance.now() > killAt) process.kill(owner, 'SIGKILL')
      await sleep(POLL_MS)
    }
  }

  #heard(run: StoredRun, event: RunEvent): void {
    const { events, history } = this.#parts
    events.publish(run.directory, { type: 'progress', runID: run.id, event: transcribe(run, event) })
    if (event.type !== 'usage') return
    const current = history.get(run.id)
    history.save({ ...current, costUsd: current.costUsd + (Number(event.costUsd) || 0) })
  }

  async #settle(id: string, active: Active, said: string | undefined): Promise<void> {
    const { history } = this.#parts
    const run = history.get(id)
    const journaled = journalSize(run) > 0 ? asJournaled(run) : undefined
    const ended = journaled !== undefined && hasEnded(run, journaled)
    if (this.#isStopping && !ended) return
    const isAborted = run.duty === 'abort' && (!ended || journaled?.status === 'suspended')
    let settled = journaled ?? run
    if (isAborted) settled = await conclude(settled, { status: 'cancelled' })
    // A run that the user cancelled from a terminal has said so itself.
    else if (!(ended || (active.child && journaled?.status === 'cancelled'))) {
      const late = {
        error: `the loop timed out after ${active.overstayed} ms, and had to be killed`,
        limitReached: true,
      }
      settled = await conclude(settled, {
        status: 'failed',
        ...(active.overstayed ? late : { error: said && maskFor(settled, said) }),
      })
    }
    const goesOn = settled.status === 'suspended' && hasLateAnswer(run)
    const next = goesOn ? ({ status: 'queued', duty: 'run' } as const) : { duty: null }
    history.save({ ...settled, ...next }, { vars: null })
  }
}

/** Whether the journal has grown since the row was saved, and now says that the run completed, failed or suspended. */
function hasEnded(row: StoredRun, journaled: StoredRun): boolean {
  return journaled.journalSize > row.journalSize && ['completed', 'failed', 'suspended'].includes(journaled.status)
}

/** A run's process masks what it prints itself, but not what a custom action prints. */
function maskFor(run: StoredRun, text: string): string {
  try {
    return secretsIn(journalOf(run).read().records).mask(text)
  } catch {
    // The text then says that the journal cannot be read.
    return new Secrets().mask(text)
  }
}

/** Whether an answer came during its last attempt, and too late for the gate. */
function hasLateAnswer(run: StoredRun): boolean {
  const journal = journalOf(run)
  const { records } = journal.read()
  const start = ofType(records, 'start').at(-1)?.seq ?? 0
  const waits = new Map(ofType(records, 'wait').flatMap(({ seq, key, record }) => (seq > start ? [[key, record]] : [])))
  const isUnread = ({ status, used }: WaitRecord): boolean => status === 'delivered' && !used
  return journal.directory.posted().length > 0 || ([...waits.values()] as WaitRecord[]).some(isUnread)
}

/** Gives an end to a run that could not record its own. */
async function conclude(
  run: StoredRun,
  { status, error, limitReached }: { status: 'cancelled' | 'failed'; error?: string; limitReached?: boolean },
): Promise<StoredRun> {
  // Taking the lock would make the directories of a project that has gone.
  if (journalSize(run) > 0) {
    const journal = journalOf(run)
    // If the journal cannot be written, the row alone says how the run ended.
    await whileLocked(journal, () => journal.conclude(status, error)).catch(() => {})
  }
  const facts = { ...run.facts, error, limitReached, finishedAt: isoTime(Date.now()) }
  return { ...run, status, journalSize: journalSize(run) || run.journalSize, facts }
}
