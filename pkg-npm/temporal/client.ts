// Starting runs on Temporal, and dealing with them from any process.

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
import { APPROVAL_SIGNAL, DEFAULT_QUEUE, RUN_WORKFLOW, type RunRequest } from './protocol.js'
import { buildRequest, type StartOptions } from './request.js'
import { backOff, type RunInfo, RunReader } from './run-reader.js'

export interface TemporalClient {
  /** Checks a file, and starts it. It rejects if the file must not run. */
  start(file: string, options?: StartOptions): Promise<TemporalRun>
  get(id: string): TemporalRun
  close(): Promise<void>
}

export interface TemporalRun extends Events {
  readonly id: string
  /** Tells listeners of its progress until it ends or waits at a gate. It resolves also when the run has failed. */
  result(): Promise<RunLog>
  /** @internal `secrets` learns those that the log holds. */
  result(secrets: Secrets | undefined): Promise<RunLog>
  gates(): Promise<Gate[]>
  approve(answer: { key: string; reject?: boolean }): Promise<void>
  cancel(): Promise<void>
  /** Goes on with a run that has ended, from its files as they are here and now. One that has not is left as it is. */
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
      const args = [buildRequest(file, options), { leg: 1, carry: { sites: {}, deadlines: {} } }]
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
  /** The leg that `result` starts from. By default it is the latest. */
  #next: number | undefined

  constructor(client: Client, id: string, next: number | undefined) {
    ;[this.id, this.#client, this.#reader, this.#next] = [id, client, new RunReader(client, id), next]
  }

  readonly on: Events['on'] = (name, listener) => this.#emitter.on(name, listener)

  async result(secrets?: Secrets): Promise<RunLog> {
    let leg = this.#next ?? Math.max(1, (await this.#reader.info()).leg)
    const merger = new EventMerger(this.#emitter)
    for (; ; leg++) {
      const result = await this.#reader.follow(leg, (events) => merger.tell(events))
      if (result) await merger.endSegment(result)
      if (result?.status === 'full') continue
      // The run's own workflow ends a moment after its last leg.
      let info = await this.#reader.info()
      for (let times = 0; info.isOpen && result?.status !== 'suspended' && info.leg <= leg; times++) {
        await backOff(times)
        info = await this.#reader.info()
      }
      if (result?.status === 'suspended' && info.leg > leg) continue
      const isCutOff = !result || (result.status === 'suspended' && !info.isOpen)
      const last = result ?? (await this.#reader.finished(leg - 1))
      for (const secret of last?.secrets ?? []) secrets?.add(secret)
      return merger.log(last, isCutOff ? endingOf(info.status) : {})
    }
  }

  async gates(): Promise<Gate[]> {
    const info = await this.#reader.info()
    if (!info.isOpen) return []
    const ended = await this.#reader.finished(info.leg)
    return ended?.gates ?? gatesIn(JournalIndex.of(recordsOf((await this.#reader.past(info)).journal.join(''))))
  }

  async approve({ key, reject }: { key: string; reject?: boolean }): Promise<void> {
    const { leg } = await this.#reader.info()
    if (!(await this.gates()).some((gate) => gate.key === key)) throw new Error(`run ${this.id} has no gate "${key}"`)
    const delivery = { key, payload: !reject, at: new Date().toISOString() }
    await this.#client.workflow.getHandle(this.id).signal(APPROVAL_SIGNAL, delivery)
    this.#next = leg + 1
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
    const old = await this.#reader.request()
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
    const { journal, carry, isWhole } = await this.#reader.past(info)
    if (!isWhole)
      throw new Error(
        `run ${this.id} was terminated, and needs a worker to end its steps and say which had finished. Start one, or try again`,
      )
    const first = { leg: info.leg + 1, carry: { sites: carry.sites, deadlines: {} } }
    const memo = { leg: first.leg }
    await this.#client.workflow.start(RUN_WORKFLOW, {
      workflowId: this.id,
      taskQueue: info.queue,
      memo,
      args: [request, first, ...journal],
    })
    this.#next = first.leg
  }

  async read(): Promise<{ summary: Summary; records: Numbered[] }> {
    const info = await this.#reader.info()
    const [{ name, source }, last] = [await this.#reader.request(), await this.#reader.finished(info.leg)]
    const records = recordsOf((await this.#reader.past(info)).journal.join(''))
    const { failedItems, failedStep, error } = last ? (decode(last.log) as RunLog) : ({} as Partial<RunLog>)
    const head = {
      id: this.id,
      loop: name,
      file: source.path,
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

/** For a run that Temporal closed while no leg was running, or under one. */
function endingOf(status: WorkflowExecutionStatusName): Partial<RunLog> {
  return status === 'CANCELLED' || status === 'TERMINATED'
    ? { status: 'cancelled' }
    : { status: 'failed', error: `Temporal has it as ${status.toLowerCase()}` }
}
