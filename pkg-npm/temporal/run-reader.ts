// Reading one run from Temporal: its status, its journal, and its events as they come.

import { setTimeout as sleep } from 'node:timers/promises'
import type { Client, WorkflowExecutionStatusName } from '@temporalio/client'
import {
  argumentsIn,
  decodePayload,
  describe,
  fetchEvents,
  type HistoryEvent,
  retryWhileAway,
  savedWork,
} from './histories.js'
import {
  isLegacyStart,
  LEGACY_QUERIES,
  LEGACY_RUN_WORKFLOW,
  type LegacyHandover,
  type StoredRequest,
  type StoredResult,
  type StoredStart,
  segmentInMemo,
  upgradeHandover,
  upgradeRequest,
  upgradeResult,
  upgradeStart,
} from './legacy.js'
import {
  EVENTS_QUERY,
  type Event,
  type Handover,
  RUN_WORKFLOW,
  type RunRequest,
  type SegmentResult,
  type SegmentWork,
  segmentId,
} from './protocol.js'

const POLL_MS = 200
const QUERY_TIME_LIMIT_MS = 10_000

export interface RunInfo {
  status: WorkflowExecutionStatusName
  isOpen: boolean
  /** No worker has looked at it yet. */
  isUntouched: boolean
  /** The latest segment's number, or 0. */
  segment: number
  queue: string
  startedAt: string
  finishedAt?: string
}

/** All that a run has done so far. */
export interface RunSnapshot {
  /** What it was last started or resumed with. */
  request: RunRequest
  /** In parts, to be joined. */
  journal: string[]
  handover: Handover
  /** The result of the latest segment, if it has one. */
  result?: SegmentResult
  /** False if the latest segment is still running, or its work could not be read. */
  isFinal: boolean
}

/** Waits longer each time, as the wait may be for a worker that nobody has started. */
export function backOff(times: number): Promise<void> {
  return sleep(Math.min(20 * 1.3 ** times, 2000))
}

export class RunReader {
  readonly #client: Client
  readonly #run: string

  constructor(client: Client, run: string) {
    this.#client = client
    this.#run = run
  }

  async info(): Promise<RunInfo> {
    const run = await describe(this.#client, this.#run)
    if (!run || ![RUN_WORKFLOW, LEGACY_RUN_WORKFLOW].includes(run.type))
      throw new Error(`Temporal has no run "${this.#run}" in the namespace ${this.#client.options.namespace}`)
    return {
      status: run.status.name,
      isOpen: run.status.name === 'RUNNING',
      isUntouched: run.historyLength <= 2,
      segment: segmentInMemo(run.memo),
      queue: run.taskQueue,
      startedAt: run.startTime.toISOString(),
      finishedAt: run.closeTime?.toISOString(),
    }
  }

  /** The latest segment was given the whole journal up to its start, so only its own work has to be added. */
  async snapshot(): Promise<RunSnapshot> {
    const history = await fetchEvents(this.#client, this.#run)
    const latest = history.flatMap((event) => event.startChildWorkflowExecutionInitiatedEventAttributes ?? []).at(-1)
    const payloads = latest?.input?.payloads ?? argumentsIn(history)
    const args = await Promise.all(payloads.map((payload) => decodePayload(this.#client, payload)))
    const [request, start, ...journal] = args as [StoredRequest, StoredStart, ...string[]]
    const { segment, handover } = upgradeStart(start)
    const before = { request: upgradeRequest(request), journal, handover, isFinal: true }
    if (!latest) return before

    const id = segmentId(this.#run, segment)
    const result = await this.#resultIn(history, id)
    const { work, ...state } = result ? { work: result, result } : await this.#readSegment(id, isLegacyStart(start))
    return { ...before, ...state, ...(work && { journal: [...journal, work.journal], handover: work.handover }) }
  }

  /** Undefined for a segment that is running, never began or was terminated. */
  async result(segment: number): Promise<SegmentResult | undefined> {
    const id = segmentId(this.#run, segment)
    const { status } = (await describe(this.#client, id)) ?? {}
    // Temporal deletes a segment some time after it ends, but the run's own history has its result too.
    if (!status) return this.#resultIn(await fetchEvents(this.#client, this.#run), id)
    return status.name === 'COMPLETED' ? this.#awaitResult(id) : undefined
  }

  /** Passes on a segment's events as they come. Gives its result, or nothing if it ends without one. */
  async follow(segment: number, onEvents: (events: Event[]) => Promise<void>): Promise<SegmentResult | undefined> {
    const id = segmentId(this.#run, segment)
    for (let times = 0; !(await describe(this.#client, id)); times++) {
      const { isOpen, segment: latest } = await this.info()
      const result = latest >= segment ? await this.result(segment) : undefined
      if (result) {
        await onEvents(result.events)
        return result
      }
      if ((!isOpen || latest > segment) && !(await describe(this.#client, id))) return undefined
      await backOff(times)
    }
    const ended = this.#awaitResult(id).catch((error: Error) => {
      if (error.name !== 'WorkflowFailedError') throw error
      return undefined
    })
    let hasEnded = false
    const stop = Promise.allSettled([ended]).then(() => {
      hasEnded = true
      return []
    })
    let passedOn = 0
    while (!hasEnded) {
      const poll = sleep(POLL_MS).then(() => (hasEnded ? [] : this.#query<Event[]>(id, EVENTS_QUERY, passedOn)))
      const events = (await Promise.race([stop, poll])) ?? []
      passedOn += events.length
      await onEvents(events)
    }
    const result = await ended
    await onEvents(result?.events.slice(passedOn) ?? [])
    return result
  }

  /** For a segment whose result the run's own history does not have. */
  async #readSegment(
    id: string,
    isLegacy: boolean,
  ): Promise<{ work?: SegmentWork; result?: SegmentResult; isFinal?: boolean }> {
    const segment = await describe(this.#client, id)
    if (!segment) return {}
    if (segment.status.name === 'COMPLETED') {
      const result = await this.#awaitResult(id)
      return { work: result, result }
    }
    const work = isLegacy
      ? await this.#askLegacyWorker(id)
      : await savedWork(this.#client, segment, await fetchEvents(this.#client, id))
    return { work, isFinal: work !== undefined && segment.status.name !== 'RUNNING' }
  }

  async #askLegacyWorker(id: string): Promise<SegmentWork | undefined> {
    const [journal, handover] = await Promise.all([
      this.#query<string>(id, LEGACY_QUERIES.journal),
      this.#query<LegacyHandover>(id, LEGACY_QUERIES.handover),
    ])
    return journal === undefined || !handover ? undefined : { journal, handover: upgradeHandover(handover) }
  }

  async #awaitResult(id: string): Promise<SegmentResult> {
    return upgradeResult(await retryWhileAway<StoredResult>(() => this.#client.workflow.getHandle(id).result()))
  }

  async #resultIn(runHistory: HistoryEvent[], id: string): Promise<SegmentResult | undefined> {
    const end = runHistory
      .map((event) => event.childWorkflowExecutionCompletedEventAttributes)
      .find((end) => end?.workflowExecution?.workflowId === id)
    return end ? upgradeResult(await decodePayload(this.#client, end.result?.payloads?.[0])) : undefined
  }

  /** Undefined if no worker answers. */
  #query<T>(id: string, name: string, ...args: unknown[]): Promise<T | undefined> {
    const ask = (): Promise<T> => this.#client.workflow.getHandle(id).query<T, unknown[]>(name, ...args)
    return this.#client.withDeadline(Date.now() + QUERY_TIME_LIMIT_MS, ask).catch(() => undefined)
  }
}
