// Seeing queued runs through, a limited number at a time.

import type { ChildProcess } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { errorMessage } from '../../js-shims/values.js'
import type { RunEvent } from '../client/types.js'
import { type Actions, prepare, start, whileLocked } from './attempt.js'
import { isoTime } from './database.js'
import { Refused } from './errors.js'
import type { Events } from './events.js'
import { asJournaled, type History, journalOf, journalSize, type StoredRun } from './history.js'
import type { Loops } from './loops.js'
import { transcribe } from './transcript.js'

const POLL_MS = 50
/** How long a cancelled run may take to stop, as when a custom action ignores its signal. */
const STOP_GRACE_MS = 15_000

interface Active {
  child?: ChildProcess
  done?: Promise<void>
  /** An answer came while it ran, maybe too late for the gate. */
  isAnswered?: boolean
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
    if (run.journalSize === 0) throw new Refused(400, 'the run has no journal to go on from. Start a new one')
    const { error, failedStep, finishedAt, limitReached, ...facts } = run.facts
    return this.#parts.history.save({ ...run, status: 'queued', duty: 'run', facts })
  }

  /** Goes on with a run whose gate has been answered. */
  answered(run: StoredRun): StoredRun {
    const active = this.#active.get(run.id)
    if (active) active.isAnswered = true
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
    if (!isWanted() || hasEnded(run)) return undefined
    const loop = loops.find(run.loopId)
    if (loop) await prepare(run, loop, history.varsOf(run), actions)
    if (!isWanted()) return undefined

    const { startedAt } = asJournaled(run).facts
    history.save({ ...run, journalSize: journalSize(run), facts: { ...run.facts, startedAt } })
    const { child, ended } = start(run, (event) => this.#heard(run, event))
    active.child = child
    return ended
  }

  /** The CLI may be running it, or the last server's process may still be winding up. */
  async #untilFree(id: string): Promise<void> {
    const { directory } = journalOf(this.#parts.history.get(id))
    let signalled: number | undefined
    for (let owner = directory.owner(); owner && !this.#isStopping; owner = directory.owner()) {
      if (owner !== signalled && this.#parts.history.get(id).duty === 'abort') {
        signalled = owner
        process.kill(owner)
      }
      await sleep(POLL_MS)
    }
  }

  #heard(run: StoredRun, event: RunEvent): void {
    const { events, history } = this.#parts
    events.publish(run.directory, { type: 'progress', runID: run.id, event: transcribe(run, event) })
    if (event.type !== 'usage') return
    const current = history.get(run.id)
    history.save({ ...current, costUsd: current.costUsd + Number(event.costUsd) })
  }

  async #settle(id: string, active: Active, said: string | undefined): Promise<void> {
    const { history } = this.#parts
    const run = history.get(id)
    const ended = hasEnded(run)
    if (this.#isStopping && !ended) return
    const journaled = journalSize(run) > 0 ? asJournaled(run) : undefined
    const isAborted = run.duty === 'abort' && (!ended || journaled?.status === 'suspended')
    let settled = journaled ?? run
    // A run that the user cancelled from a terminal has said so itself.
    if (isAborted || !(ended || (active.child && journaled?.status === 'cancelled'))) {
      settled = await conclude(settled, isAborted ? 'cancelled' : 'failed', isAborted ? undefined : said)
    }
    const goesOn = active.isAnswered && settled.status === 'suspended'
    const next = goesOn ? ({ status: 'queued', duty: 'run' } as const) : { duty: null }
    history.save({ ...settled, ...next }, { vars: null })
  }
}

/** Whether it has come to an end of its own since the server took it up. */
function hasEnded(run: StoredRun): boolean {
  return journalSize(run) > run.journalSize && ['completed', 'failed', 'suspended'].includes(asJournaled(run).status)
}

/** Gives an end to a run that could not record its own. */
async function conclude(run: StoredRun, status: 'cancelled' | 'failed', error: string | undefined): Promise<StoredRun> {
  if (run.journalSize > 0) {
    const journal = journalOf(run)
    // If the journal cannot be written, the row alone says how the run ended.
    await whileLocked(journal, () => journal.conclude(status, error)).catch(() => {})
  }
  const facts = { ...run.facts, error, finishedAt: isoTime(Date.now()) }
  return { ...run, status, journalSize: journalSize(run), facts }
}
