// Reading a run's workflows. Only a leg that is running needs a worker to answer.

import { setTimeout as sleep } from 'node:timers/promises'
import type { Client, WorkflowExecutionDescription, WorkflowExecutionStatusName } from '@temporalio/client'
import {
  type Event,
  JOURNAL_QUERY,
  type LegResult,
  legId,
  PROGRESS_QUERY,
  RUN_WORKFLOW,
  type RunRequest,
} from './protocol.js'

const POLL_MS = 200
const QUERY_TIME_LIMIT_MS = 10_000
/** gRPC's DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED and UNAVAILABLE. */
const PASSING = [4, 8, 14]

export interface Standing {
  status: WorkflowExecutionStatusName
  isOpen: boolean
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

export class Legs {
  readonly #client: Client
  readonly #run: string

  constructor(client: Client, run: string) {
    ;[this.#client, this.#run] = [client, run]
  }

  async standing(): Promise<Standing> {
    const it = await this.#describe(this.#run)
    if (it?.type !== RUN_WORKFLOW)
      throw new Error(`Temporal has no run "${this.#run}" in the namespace ${this.#client.options.namespace}`)
    const times = { startedAt: it.startTime.toISOString(), finishedAt: it.closeTime?.toISOString() }
    return {
      status: it.status.name,
      isOpen: it.status.name === 'RUNNING',
      leg: Number(it.memo?.leg ?? 0),
      queue: it.taskQueue,
      ...times,
    }
  }

  /** What it was last started with. */
  async request(): Promise<RunRequest> {
    const { namespace, loadedDataConverter: converter } = this.#client.options
    const asked = { namespace, execution: { workflowId: this.#run }, maximumPageSize: 1 }
    const { history } = await this.#client.workflowService.getWorkflowExecutionHistory(asked)
    const payloads = history?.events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads?.slice(0, 1) ?? []
    const [payload = {}] = (await converter.payloadCodecs[0]?.decode(payloads)) ?? []
    return converter.payloadConverter.fromPayload(payload)
  }

  /** Undefined for a leg that is running, never began or was terminated. */
  async finished(leg: number): Promise<LegResult | undefined> {
    const id = legId(this.#run, leg)
    const isDone = (await this.#describe(id))?.status.name === 'COMPLETED'
    return isDone ? patiently(() => this.#client.workflow.getHandle(id).result()) : undefined
  }

  async latest({ leg }: Standing): Promise<LegResult | undefined> {
    return (await this.finished(leg)) ?? this.finished(leg - 1)
  }

  /** In parts: what the latest leg was given, and what it has added. */
  async journal({ leg: latest }: Standing): Promise<string[]> {
    const parts: string[] = []
    for (let leg = 1; leg <= latest; leg++) {
      const { status } = (await this.#describe(legId(this.#run, leg))) ?? {}
      if (status?.name === 'RUNNING') parts.push((await this.#query<string>(leg, JOURNAL_QUERY)) ?? '')
      else parts.push((await this.finished(leg))?.journal ?? '')
    }
    return parts
  }

  /** Hands over a leg's events as they come. Gives its result, unless the run ends without one. */
  async follow(leg: number, tell: (events: Event[]) => Promise<void>): Promise<LegResult | undefined> {
    const id = legId(this.#run, leg)
    while (!(await this.#describe(id))) {
      if (!(await this.standing()).isOpen && !(await this.#describe(id))) return undefined
      await sleep(POLL_MS / 4)
    }
    const ended = patiently<LegResult>(() => this.#client.workflow.getHandle(id).result()).then(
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

  /** Undefined if no worker answers. */
  #query<T>(leg: number, name: string, ...args: unknown[]): Promise<T | undefined> {
    const ask = (): Promise<T> =>
      this.#client.workflow.getHandle(legId(this.#run, leg)).query<T, unknown[]>(name, ...args)
    return this.#client.withDeadline(Date.now() + QUERY_TIME_LIMIT_MS, ask).catch(() => undefined)
  }

  #describe(id: string): Promise<WorkflowExecutionDescription | undefined> {
    return patiently(() => this.#client.workflow.getHandle(id).describe()).catch((error: Error) => {
      if (error.name !== 'WorkflowNotFoundError') throw error
      return undefined
    })
  }
}
