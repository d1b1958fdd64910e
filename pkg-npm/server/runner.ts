// Starts queued runs, a limited number at a time, and records how each one ended.

import type { ChildProcess } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { secretsIn } from '../../js-shims/journal/marks.js'
import type { Numbered } from '../../js-shims/journal/records.js'
import { Secrets } from '../../js-shims/secrets/secrets.js'
import { LONGEST_TIMEOUT_MS } from '../../js-shims/util/timers.js'
import { errorMessage } from '../../js-shims/util/values.js'
import type { RunEvent } from '../client/types.js'
import { type CustomActions, prepare, start, whileLocked } from './attempt.js'
import { isoTime } from './database.js'
import { HttpError } from './errors.js'
import type { EventStreams } from './events.js'
import { STOP_GRACE_MS } from './grace.js'
import { fromJournal, journalOf, journalSize, type RunHistory, type StoredRun } from './history.js'
import type { Loops } from './loops.js'
import { transcribe } from './transcript.js'

const POLL_MS = 50

interface ActiveRun {
  child?: ChildProcess
  done?: Promise<void>
  /** Set to the loop's timeout if the process ran past it and had to be killed. */
  killedAfterMs?: number
}

export interface RunnerOptions {
  loops: Loops
  history: RunHistory
  events: EventStreams
  actions: CustomActions
  concurrency: number
}

export class Runner {
  readonly #options: RunnerOptions
  readonly #active = new Map<string, ActiveRun>()
  #isStopping = false

  /** Takes over from the previous server: its unfinished runs are queued again, and its aborts are finished. */
  constructor(options: RunnerOptions) {
    this.#options = options
    for (const run of options.history.pendingRuns()) {
      if (run.pending === 'abort') this.#launch(run)
      else options.history.save({ ...run, status: 'queued' })
    }
  }

  dispatch(): void {
    const { history, concurrency } = this.#options
    while (!this.#isStopping && this.#active.size < concurrency) {
      const run = history.next()
      if (!run || this.#active.has(run.id)) return
      this.#launch(history.save({ ...run, status: 'running' }))
    }
  }

  resume(run: StoredRun): StoredRun {
    if (run.pending || run.status === 'running') throw new HttpError(400, `the run is ${run.status} already`)
    if (run.status === 'completed' && !run.details.failedItems) {
      throw new HttpError(400, 'the run has completed. Start a new one')
    }
    if (run.journalSize === 0) throw new HttpError(400, 'the run has no journal to go on from. Start a new one')
    const { error, failedStep, finishedAt, limitReached, ...details } = run.details
    return this.#options.history.save({ ...run, status: 'queued', pending: 'run', details })
  }

  /** Queues a run whose gate has been answered, unless it is queued or running already. */
  answered(run: StoredRun): StoredRun {
    return run.pending || run.status === 'running' ? run : this.resume(run)
  }

  /** Resolves once it has stopped. The abort is saved first, so that a restart does not resume the run. */
  async abort(run: StoredRun): Promise<StoredRun> {
    const { history } = this.#options
    if (!run.pending && run.status !== 'running' && run.status !== 'suspended') return run
    const marked = history.save({ ...run, pending: 'abort', status: 'running' })
    const active = this.#active.get(run.id) ?? this.#launch(marked)
    await this.#terminate(active)
    return history.get(run.id)
  }

  /** Ends the runs' processes. The runs stay pending, so the next server resumes them. */
  async stop(): Promise<void> {
    this.#isStopping = true
    await Promise.all([...this.#active.values()].map((active) => this.#terminate(active)))
  }

  async #terminate({ child, done }: ActiveRun): Promise<void> {
    child?.kill('SIGTERM')
    const timer = setTimeout(() => child?.kill('SIGKILL'), STOP_GRACE_MS)
    await done
    clearTimeout(timer)
  }

  #launch({ id }: StoredRun): ActiveRun {
    const active: ActiveRun = {}
    this.#active.set(id, active)
    active.done = this.#attempt(id, active)
      .catch(errorMessage)
      .then((failure) => this.#recordEnd(id, active, failure))
      .finally(() => this.#active.delete(id))
      .then(() => this.dispatch())
      .catch((error: unknown) => console.error(`error: run ${id}: ${errorMessage(error)}`))
    return active
  }

  /** Gives an error message, which is used only if the journal does not say how the run ended. */
  async #attempt(id: string, active: ActiveRun): Promise<string | undefined> {
    const { loops, history, actions } = this.#options
    const isWanted = (): boolean => !this.#isStopping && history.get(id).pending === 'run'
    await this.#waitForLock(id)
    const run = history.get(id)
    if (!isWanted()) return undefined
    if (journalSize(run) > run.journalSize && hasEnded(run, fromJournal(run))) return undefined
    if (run.journalSize > 0 && journalSize(run) === 0) {
      return `its journal is gone from ${journalOf(run).directory.path}`
    }
    const loop = loops.find(run.loopId)
    if (loop) await prepare(run, loop, history.varsOf(run), actions)
    if (!isWanted()) return undefined

    const { startedAt } = fromJournal(run).details
    history.save({ ...run, journalSize: journalSize(run), details: { ...run.details, startedAt } })
    const { child, ended } = start(run, (event) => this.#onEvent(run, event))
    active.child = child
    // A run enforces its own timeout, but then waits for its steps, which may never stop.
    const limit = loop?.definition.timeoutMs ?? Number.POSITIVE_INFINITY
    if (limit + STOP_GRACE_MS > LONGEST_TIMEOUT_MS) return ended
    const timer = setTimeout(() => {
      active.killedAfterMs = limit
      child.kill('SIGKILL')
    }, limit + STOP_GRACE_MS)
    return ended.finally(() => clearTimeout(timer))
  }

  /**
   * Waits while another process holds the run's lock: the CLI, or a child of the previous server. If the run is being
   * aborted, it ends that process.
   */
  async #waitForLock(id: string): Promise<void> {
    const { directory } = journalOf(this.#options.history.get(id))
    let [signalled, killAt] = [0, 0]
    for (let owner = directory.owner(); owner && !this.#isStopping; owner = directory.owner()) {
      if (owner !== signalled && this.#options.history.get(id).pending === 'abort') {
        signalled = owner
        killAt = performance.now() + STOP_GRACE_MS
        process.kill(owner)
      } else if (owner === signalled && performance.now() > killAt) process.kill(owner, 'SIGKILL')
      await sleep(POLL_MS)
    }
  }

  #onEvent(run: StoredRun, event: RunEvent): void {
    const { events, history } = this.#options
    events.publish(run.directory, { type: 'progress', runID: run.id, event: transcribe(run, event) })
    if (event.type !== 'usage') return
    const current = history.get(run.id)
    history.save({ ...current, costUsd: current.costUsd + (Number(event.costUsd) || 0) })
  }

  async #recordEnd(id: string, active: ActiveRun, failure: string | undefined): Promise<void> {
    const { history } = this.#options
    const run = history.get(id)
    const journaled = journalSize(run) > 0 ? fromJournal(run) : undefined
    const ended = journaled !== undefined && hasEnded(run, journaled)
    if (this.#isStopping && !ended) return
    const isAborted = run.pending === 'abort' && (!ended || journaled?.status === 'suspended')
    let finished = journaled ?? run
    if (isAborted) finished = await markEnded(finished, { status: 'cancelled' })
    // A run that the user cancelled from a terminal has journaled that, and must not be marked as failed.
    else if (!(ended || (active.child && journaled?.status === 'cancelled'))) {
      const timedOut = {
        error: `the loop timed out after ${active.killedAfterMs} ms, and had to be killed`,
        limitReached: true,
      }
      finished = await markEnded(finished, {
        status: 'failed',
        ...(active.killedAfterMs ? timedOut : { error: failure && maskFor(finished, failure) }),
      })
    }
    const isRequeued = finished.status === 'suspended' && hasLateAnswer(run)
    const next = isRequeued ? ({ status: 'queued', pending: 'run' } as const) : { pending: null }
    history.save({ ...finished, ...next }, { vars: null })
  }
}

/** Whether the journal has grown since the row was saved, and now says that the run completed, failed or suspended. */
function hasEnded(row: StoredRun, journaled: StoredRun): boolean {
  return journaled.journalSize > row.journalSize && ['completed', 'failed', 'suspended'].includes(journaled.status)
}

/** A run's process masks what it prints itself, but not what a custom action prints. */
function maskFor(run: StoredRun, text: string): string {
  try {
    return secretsIn(journalOf(run).read()).mask(text)
  } catch {
    // The journal is unreadable, so only secrets with a known shape can be masked.
    return new Secrets().mask(text)
  }
}

/** Whether an approval arrived during the last attempt, after the gate had decided to suspend. */
function hasLateAnswer(run: StoredRun): boolean {
  const journal = journalOf(run)
  const past = journal.read()
  const isUnread = (it: Numbered): boolean =>
    it.type === 'wait' && it.seq > (past.start?.seq ?? 0) && it.record.status === 'delivered' && !it.record.used
  return journal.directory.posted().length > 0 || [...past.effectsAndWaits()].some(isUnread)
}

/** Records the end of a run whose process did not. */
async function markEnded(
  run: StoredRun,
  { status, error, limitReached }: { status: 'cancelled' | 'failed'; error?: string; limitReached?: boolean },
): Promise<StoredRun> {
  // With no journal, the project may have been deleted, and taking the lock would create its directories again.
  if (journalSize(run) > 0) {
    const journal = journalOf(run)
    // If the journal cannot be written, the row alone says how the run ended.
    await whileLocked(journal, () => journal.conclude(status, error)).catch(() => {})
  }
  const details = { ...run.details, error, limitReached, finishedAt: isoTime(Date.now()) }
  return { ...run, status, journalSize: journalSize(run) || run.journalSize, details }
}
