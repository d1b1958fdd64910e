// Starting runs on Temporal, and dealing with them from any process.

import type { Client, WorkflowExecutionStatusName } from '@temporalio/client'
import { decode } from '../../js-shims/journal/codec.js'
import { newRunId } from '../../js-shims/journal/history-store.js'
import { type Gate, gatesIn } from '../../js-shims/journal/outside.js'
import { type Numbered, recordsOf, usageIn } from '../../js-shims/journal/records.js'
import type { Summary } from '../../js-shims/journal/summary.js'
import type { Vars } from '../../js-shims/run/scope.js'
import type { Secrets } from '../../js-shims/secrets/secrets.js'
import { Emitter } from '../../js-shims/util/emitter.js'
import type { LoopEvents } from '../runtime/events.js'
import type { Events } from '../runtime/progress/plain.js'
import type { RunLog } from '../runtime/run-log.js'
import { type ConnectOptions, connectWith, loadTemporal } from './connection.js'
import { backOff, Legs, type Standing } from './legs.js'
import { pack, type StartOptions } from './pack.js'
import { APPROVAL_SIGNAL, DEFAULT_QUEUE, RUN_WORKFLOW, type RunRequest } from './protocol.js'
import { Story } from './story.js'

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
      const args = [pack(file, options), { leg: 1, carry: { sites: {}, deadlines: {} } }]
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
  readonly #legs: Legs
  readonly #emitter = new Emitter<LoopEvents>()
  /** The leg that `result` starts from. By default it is the latest. */
  #next: number | undefined

  constructor(client: Client, id: string, next: number | undefined) {
    ;[this.id, this.#client, this.#legs, this.#next] = [id, client, new Legs(client, id), next]
  }

  readonly on: Events['on'] = (name, listener) => this.#emitter.on(name, listener)

  async result(secrets?: Secrets): Promise<RunLog> {
    let leg = this.#next ?? Math.max(1, (await this.#legs.standing()).leg)
    const story = new Story(this.#emitter)
    for (; ; leg++) {
      const result = await this.#legs.follow(leg, (events) => story.tell(events))
      if (result) await story.endLeg(result)
      if (result?.status === 'full') continue
      // The run's own workflow ends a moment after its last leg.
      let standing = await this.#legs.standing()
      for (let times = 0; standing.isOpen && result?.status !== 'suspended' && standing.leg <= leg; times++) {
        await backOff(times)
        standing = await this.#legs.standing()
      }
      if (result?.status === 'suspended' && standing.leg > leg) continue
      const isCutOff = !result || (result.status === 'suspended' && !standing.isOpen)
      const last = result ?? (await this.#legs.finished(leg - 1))
      for (const secret of last?.secrets ?? []) secrets?.add(secret)
      return story.log(last, isCutOff ? endingOf(standing.status) : {})
    }
  }

  async gates(): Promise<Gate[]> {
    const standing = await this.#legs.standing()
    if (!standing.isOpen) return []
    const ended = await this.#legs.finished(standing.leg)
    return ended?.gates ?? gatesIn(recordsOf((await this.#legs.past(standing)).journal.join('')))
  }

  async approve({ key, reject }: { key: string; reject?: boolean }): Promise<void> {
    const { leg } = await this.#legs.standing()
    if (!(await this.gates()).some((gate) => gate.key === key)) throw new Error(`run ${this.id} has no gate "${key}"`)
    const delivery = { key, payload: !reject, at: new Date().toISOString() }
    await this.#client.workflow.getHandle(this.id).signal(APPROVAL_SIGNAL, delivery)
    this.#next = leg + 1
  }

  async cancel(): Promise<void> {
    const { isOpen, isUntouched } = await this.#legs.standing()
    if (!isOpen) throw new Error(`run ${this.id} has ended already`)
    const handle = this.#client.workflow.getHandle(this.id)
    // Only a worker can carry out a cancel, and there may be none.
    await (isUntouched ? handle.terminate('cancelled before it began') : handle.cancel())
  }

  async resume({ vars, budget, from, onWarnings }: Parameters<TemporalRun['resume']>[0] = {}): Promise<void> {
    const standing = await this.#legs.standing()
    if (standing.isOpen) {
      if (from || budget || Object.keys(vars ?? {}).length > 0)
        throw new Error(`run ${this.id} has not ended, so it cannot be changed`)
      return
    }
    const old = await this.#legs.request()
    const { customActions, skills, path } = old.source
    const same = { ...old, customActions, skipPermissions: skills === 'unconfined', onWarnings }
    const request: RunRequest = {
      ...pack(
        path,
        { ...same, vars: { ...(decode(old.vars) as Vars), ...vars }, budget: budget ?? old.budget },
        vars ?? {},
      ),
      from,
    }
    const { journal, carry, isWhole } = await this.#legs.past(standing)
    if (!isWhole)
      throw new Error(
        `run ${this.id} was terminated, and needs a worker to end its steps and say which had finished. Start one, or try again`,
      )
    const first = { leg: standing.leg + 1, carry: { sites: carry.sites, deadlines: {} } }
    const memo = { leg: first.leg }
    await this.#client.workflow.start(RUN_WORKFLOW, {
      workflowId: this.id,
      taskQueue: standing.queue,
      memo,
      args: [request, first, ...journal],
    })
    this.#next = first.leg
  }

  async read(): Promise<{ summary: Summary; records: Numbered[] }> {
    const standing = await this.#legs.standing()
    const [{ name, source }, last] = [await this.#legs.request(), await this.#legs.finished(standing.leg)]
    const records = recordsOf((await this.#legs.past(standing)).journal.join(''))
    const { failedItems, failedStep, error } = last ? (decode(last.log) as RunLog) : ({} as Partial<RunLog>)
    const head = {
      id: this.id,
      loop: name,
      file: source.path,
      startedAt: standing.startedAt,
      finishedAt: standing.finishedAt,
    }
    const status = statusOf(standing, last?.status)
    return { records, summary: { ...head, status, costUsd: usageIn(records).costUsd, failedItems, failedStep, error } }
  }
}

function statusOf({ isOpen, status }: Standing, last: string | undefined): Summary['status'] {
  if (isOpen) return last === 'suspended' ? last : 'running'
  return status === 'COMPLETED' ? 'completed' : (endingOf(status).status ?? 'failed')
}

/** For a run that Temporal closed while no leg was running, or under one. */
function endingOf(status: WorkflowExecutionStatusName): Partial<RunLog> {
  return status === 'CANCELLED' || status === 'TERMINATED'
    ? { status: 'cancelled' }
    : { status: 'failed', error: `Temporal has it as ${status.toLowerCase()}` }
}
