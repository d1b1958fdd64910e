// Reading a run's workflows. Only a leg that has no result needs a worker to answer.
// Temporal deletes a leg some time after it ends, so results are also looked for in the run's own history.

import { setTimeout as sleep } from 'node:timers/promises'
import type { Client, WorkflowExecutionDescription, WorkflowExecutionStatusName } from '@temporalio/client'
import type { Payload } from './payload-store.js'
import {
  type Event,
  HANDOVER_QUERY,
  type Handover,
  JOURNAL_QUERY,
  PROGRESS_QUERY,
  RUN_WORKFLOW,
  type RunRequest,
  type SegmentResult,
  type SegmentStart,
  segmentId,
} from './protocol.js'

const POLL_MS = 200
const QUERY_TIME_LIMIT_MS = 10_000
/** gRPC's DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED and UNAVAILABLE. */
const PASSING = [4, 8, 14]

export interface RunInfo {
  status: WorkflowExecutionStatusName
  isOpen: boolean
  /** No worker has looked at it yet. */
  isUntouched: boolean
  /** The latest leg's number, or 0. */
  leg: number
  queue: string
  startedAt: string
  finishedAt?: string
}

/** A server that restarts must not end the watching of a run that is spending money. */
async function patiently<T>(call: () => Promise<T>): Promise<T> {
  for (; ; await sleep(1000)) {
    try {
      return await call()
    } catch (error) {
      const { code, cause } = error as { code?: number; cause?: { code?: number } }
      if (!PASSING.includes(cause?.code ?? code ?? 0)) throw error
    }
  }
}

/** Waits longer each time, as the wait may be for a worker that nobody has started. */
export function backOff(times: number): Promise<void> {
  return sleep(Math.min(20 * 1.3 ** times, 2000))
}

export class RunReader {
  readonly #client: Client
  readonly #run: string

  constructor(client: Client, run: string) {
    ;[this.#client, this.#run] = [client, run]
  }

  async info(): Promise<RunInfo> {
    const it = await this.#describe(this.#run)
    if (it?.type !== RUN_WORKFLOW)
      throw new Error(`Temporal has no run "${this.#run}" in the namespace ${this.#client.options.namespace}`)
    const times = { startedAt: it.startTime.toISOString(), finishedAt: it.closeTime?.toISOString() }
    return {
      status: it.status.name,
      isOpen: it.status.name === 'RUNNING',
      isUntouched: it.historyLength <= 2,
      leg: Number(it.memo?.leg ?? 0),
      queue: it.taskQueue,
      ...times,
    }
  }

  /** What it was last started with. */
  async request(): Promise<RunRequest> {
    return this.#decode((await this.#history()).input[0])
  }

  /** Undefined for a leg that is running, never began or was terminated. */
  async finished(leg: number): Promise<SegmentResult | undefined> {
    const id = segmentId(this.#run, leg)
    const { status } = (await this.#describe(id)) ?? {}
    if (!status) return this.#decode((await this.#history()).results.get(id))
    return status.name === 'COMPLETED' ? patiently(() => this.#client.workflow.getHandle(id).result()) : undefined
  }

  /** All that the run has done. The journal is in parts. It is not whole if a leg is running, or no worker told of one. */
  async past({ leg: latest }: RunInfo): Promise<{ journal: string[]; carry: Handover; isWhole: boolean }> {
    const { input, results } = await this.#history()
    const first = await this.#decode<SegmentStart>(input[1])
    const journal = await Promise.all(input.slice(2).map((part) => this.#decode<string>(part)))
    let [carry, isWhole] = [first.carry, true]
    for (let { leg } = first; leg <= latest; leg++) {
      const id = segmentId(this.#run, leg)
      let added: Partial<SegmentResult> | undefined = await (results.has(id)
        ? this.#decode<SegmentResult>(results.get(id))
        : this.finished(leg))
      const unfinished = added ? undefined : await this.#describe(id)
      if (unfinished) {
        const [journal, carry] = await Promise.all([
          this.#query<string>(leg, JOURNAL_QUERY),
          this.#query<Handover>(leg, HANDOVER_QUERY),
        ])
        added = { journal, carry }
        isWhole =
          !['RUNNING', 'COMPLETED'].includes(unfinished.status.name) && journal !== undefined && carry !== undefined
      }
      journal.push(added?.journal ?? '')
      carry = added?.carry ?? carry
    }
    return { journal, carry, isWhole }
  }

  /** Hands over a leg's events as they come. Gives its result, unless the run ends without one. */
  async follow(leg: number, tell: (events: Event[]) => Promise<void>): Promise<SegmentResult | undefined> {
    const id = segmentId(this.#run, leg)
    for (let times = 0; !(await this.#describe(id)); times++) {
      const { isOpen, leg: latest } = await this.info()
      const deleted = latest >= leg ? await this.finished(leg) : undefined
      if (deleted) {
        await tell(deleted.events)
        return deleted
      }
      if (!isOpen && !(await this.#describe(id))) return undefined
      await backOff(times)
    }
    const ended = patiently<SegmentResult>(() => this.#client.workflow.getHandle(id).result()).then(
      (result) => ({ result }),
      (error: Error) => {
        if (error.name !== 'WorkflowFailedError') throw error
        return { result: undefined }
      },
    )
    let hasEnded = false
    const stop = Promise.allSettled([ended]).then(() => {
      hasEnded = true
      return []
    })
    let told = 0
    while (!hasEnded) {
      const events =
        (await Promise.race([
          stop,
          sleep(POLL_MS).then(() => (hasEnded ? [] : this.#query<Event[]>(leg, PROGRESS_QUERY, told))),
        ])) ?? []
      told += events.length
      await tell(events)
    }
    const { result } = await ended
    await tell(result?.events.slice(told) ?? [])
    return result
  }

  /** The run's arguments, and its legs' results by their ids. */
  async #history(): Promise<{ input: Payload[]; results: Map<string, Payload | undefined> }> {
    const { events } = await patiently(() => this.#client.workflow.getHandle(this.#run).fetchHistory())
    const ends = (events ?? []).flatMap((event) => event.childWorkflowExecutionCompletedEventAttributes ?? [])
    return {
      input: events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads ?? [],
      results: new Map(ends.map((end) => [end.workflowExecution?.workflowId ?? '', end.result?.payloads?.[0]])),
    }
  }

  async #decode<T>(payload: Payload | undefined): Promise<T> {
    const { payloadCodecs, payloadConverter } = this.#client.options.loadedDataConverter
    const [plain] = (payload && (await payloadCodecs[0]?.decode([payload]))) ?? []
    return (plain && payloadConverter.fromPayload(plain)) as T
  }

  /** Undefined if no worker answers. */
  #query<T>(leg: number, name: string, ...args: unknown[]): Promise<T | undefined> {
    const ask = (): Promise<T> =>
      this.#client.workflow.getHandle(segmentId(this.#run, leg)).query<T, unknown[]>(name, ...args)
    return this.#client.withDeadline(Date.now() + QUERY_TIME_LIMIT_MS, ask).catch(() => undefined)
  }

  #describe(id: string): Promise<WorkflowExecutionDescription | undefined> {
    return patiently(() => this.#client.workflow.getHandle(id).describe()).catch((error: Error) => {
      if (error.name !== 'WorkflowNotFoundError') throw error
      return undefined
    })
  }
}
