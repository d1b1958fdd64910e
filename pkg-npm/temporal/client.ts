// The client: it starts runs on Temporal, and follows, answers, cancels or resumes them from any process.

import type { Client, WorkflowExecutionStatusName } from '@temporalio/client'
import { decode } from '../../js-shims/journal/codec.js'
import { type Gate, gatesIn } from '../../js-shims/journal/effects-and-waits.js'
import { newRunId } from '../../js-shims/journal/history-store.js'
import { JournalIndex } from '../../js-shims/journal/journal-index.js'
import { type Numbered, recordsOf, usageIn } from '../../js-shims/journal/records.js'
import type { Summary } from '../../js-shims/journal/summary.js'
import type { Vars } from '../../js-shims/run/scope.js'
import type { Secrets } from '../../js-shims/secrets/secrets.js'
import { Emitter } from '../../js-shims/util/emitter.js'
import type { LoopEvents } from '../runtime/events.js'
import type { Events } from '../runtime/progress/plain.js'
import type { RunLog } from '../runtime/run-log.js'
import { type ConnectOptions, connectWith, loadTemporal } from './connection.js'
import { EventMerger } from './event-merger.js'
import {
  APPROVAL_SIGNAL,
  DEFAULT_QUEUE,
  RUN_WORKFLOW,
  type RunRequest,
  type SegmentStart,
  segmentId,
} from './protocol.js'
import { buildRequest, type StartOptions } from './request.js'
import { backOff, type RunInfo, RunReader } from './run-reader.js'

export interface TemporalClient {
  /** Checks a file and starts it. It rejects if the checks fail. */
  start(file: string, options?: StartOptions): Promise<TemporalRun>
  get(id: string): TemporalRun
  close(): Promise<void>
}

export interface TemporalRun extends Events {
  readonly id: string
  /** Emits the run's events until it ends or waits at a gate. It resolves, and does not reject, if the run fails. */
  result(): Promise<RunLog>
  /** @internal It adds the secrets in the log to `secrets`. */
  result(secrets: Secrets | undefined): Promise<RunLog>
  gates(): Promise<Gate[]>
  approve(answer: { key: string; reject?: boolean }): Promise<void>
  cancel(): Promise<void>
  /** Restarts a run that has ended, reading its files afresh from this directory. It does nothing to one that is going. */
  resume(changes?: Pick<StartOptions, 'vars' | 'budget' | 'onWarnings'> & { from?: string }): Promise<void>
  /** @internal */
  read(): Promise<{ summary: Summary; records: Numbered[] }>
}

export async function connect(options: ConnectOptions = {}): Promise<TemporalClient> {
  const { Client, Connection } = await loadTemporal<typeof import('@temporalio/client')>('client')
  const settings = await connectWith((given) => Connection.connect(given), options)
  const client = new Client(settings)
  return {
    async start(file, options = {}): Promise<TemporalRun> {
      const id = newRunId()
      const first: SegmentStart = { segment: 1, handover: { placements: {}, deadlines: {} } }
      const args = [buildRequest(file, options), first]
      await client.workflow.start(RUN_WORKFLOW, { workflowId: id, taskQueue: options.queue ?? DEFAULT_QUEUE, args })
      return new Run(client, id, 1)
    },
    get: (id) => new Run(client, id, undefined),
    close: () => settings.connection.close(),
  }
}

class Run implements TemporalRun {
  readonly id: string
  readonly #client: Client
  readonly #reader: RunReader
  readonly #emitter = new Emitter<LoopEvents>()
  /** The segment that `result` starts from. By default it is the latest. */
  #next: number | undefined

  constructor(client: Client, id: string, next: number | undefined) {
    this.id = id
    this.#client = client
    this.#reader = new RunReader(client, id)
    this.#next = next
  }

  readonly on: Events['on'] = (name, listener) => this.#emitter.on(name, listener)

  async result(secrets?: Secrets): Promise<RunLog> {
    let segment = this.#next ?? Math.max(1, (await this.#reader.info()).segment)
    for (let merger = new EventMerger(this.#emitter); ; segment++) {
      const result = await this.#reader.follow(segment, (events) => merger.add(events))
      if (result) await merger.endSegment(result)
      if (result?.status === 'full') continue
      // The run's own workflow needs a moment to end, or to start the next segment.
      let info = await this.#reader.info()
      for (let times = 0; info.isOpen && result?.status !== 'suspended' && info.segment <= segment; times++) {
        await backOff(times)
        info = await this.#reader.info()
      }
      if (result?.status === 'suspended' && info.segment > segment) continue
      if (!result && info.segment > segment) {
        await merger.add([['log', { path: '', message: 'the run goes on from its journal, on other workers' }]])
        merger = new EventMerger(this.#emitter)
        continue
      }
      const isCutOff = !result || (result.status === 'suspended' && !info.isOpen)
      const last = result ?? (await this.#reader.result(segment - 1))
      for (const secret of last?.secrets ?? []) secrets?.add(secret)
      return { ...merger.log(last), ...(isCutOff && endingOf(info.status)) }
    }
  }

  async gates(): Promise<Gate[]> {
    const { isOpen, segment } = await this.#reader.info()
    if (!isOpen) return []
    const result = await this.#reader.result(segment)
    return result?.gates ?? gatesIn(JournalIndex.of(recordsOf((await this.#reader.snapshot()).journal.join(''))))
  }

  async approve({ key, reject }: { key: string; reject?: boolean }): Promise<void> {
    const { segment } = await this.#reader.info()
    if (!(await this.gates()).some((gate) => gate.key === key)) throw new Error(`run ${this.id} has no gate "${key}"`)
    const delivery = { key, payload: !reject, at: new Date().toISOString() }
    await this.#client.workflow.getHandle(this.id).signal(APPROVAL_SIGNAL, delivery)
    this.#next = segment + 1
  }

  async cancel(): Promise<void> {
    const { isOpen, isUntouched } = await this.#reader.info()
    if (!isOpen) throw new Error(`run ${this.id} has ended already`)
    const handle = this.#client.workflow.getHandle(this.id)
    // Only a worker can carry out a cancel, and there may be none.
    await (isUntouched ? handle.terminate('cancelled before it began') : handle.cancel())
  }

  async resume({ vars, budget, from, onWarnings }: Parameters<TemporalRun['resume']>[0] = {}): Promise<void> {
    const info = await this.#reader.info()
    if (info.isOpen) {
      if (from || budget || Object.keys(vars ?? {}).length > 0)
        throw new Error(`run ${this.id} has not ended, so it cannot be changed`)
      return
    }
    const { request: old, journal, handover, isFinal } = await this.#reader.snapshot()
    if (!isFinal)
      throw new Error(
        `run ${this.id} was terminated, and needs a worker of the build that ran ${segmentId(this.id, info.segment)} to end its steps. Start one, or try again`,
      )
    const { customActions, skills, path } = old.source
    const same = { ...old, customActions, skipPermissions: skills === 'unconfined', onWarnings }
    const request: RunRequest = {
      ...buildRequest(
        path,
        { ...same, vars: { ...(decode(old.vars) as Vars), ...vars }, budget: budget ?? old.budget },
        vars ?? {},
      ),
      from,
    }
    const first: SegmentStart = { segment: info.segment + 1, handover: { ...handover, deadlines: {} } }
    const memo = { segment: first.segment }
    await this.#client.workflow.start(RUN_WORKFLOW, {
      workflowId: this.id,
      taskQueue: info.queue,
      memo,
      args: [request, first, ...journal],
    })
    this.#next = first.segment
  }

  async read(): Promise<{ summary: Summary; records: Numbered[] }> {
    const info = await this.#reader.info()
    const { request, journal, result: last } = await this.#reader.snapshot()
    const records = recordsOf(journal.join(''))
    const { failedItems, failedStep, error } = last ? (decode(last.log) as RunLog) : ({} as Partial<RunLog>)
    const head = {
      id: this.id,
      loop: request.name,
      file: request.source.path,
      startedAt: info.startedAt,
      finishedAt: info.finishedAt,
    }
    const status = statusOf(info, last?.status)
    return { records, summary: { ...head, status, costUsd: usageIn(records).costUsd, failedItems, failedStep, error } }
  }
}

function statusOf({ isOpen, status }: RunInfo, last: string | undefined): Summary['status'] {
  if (isOpen) return last === 'suspended' ? last : 'running'
  return status === 'COMPLETED' ? 'completed' : (endingOf(status).status ?? 'failed')
}

/** How to report a run that ended without a last word from its scheduler, as when it was terminated. */
function endingOf(status: WorkflowExecutionStatusName): Partial<RunLog> {
  return status === 'CANCELLED' || status === 'TERMINATED'
    ? { status: 'cancelled' }
    : { status: 'failed', error: `Temporal has it as ${status.toLowerCase()}` }
}
