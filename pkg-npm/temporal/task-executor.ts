// Does the tasks of one placement on its worker, with the same code as a run on one machine. Between tasks it keeps
// the placement's scratch directory and browser.

import { AsyncLocalStorage } from 'node:async_hooks'
import type { Session } from '../../js-shims/browser/session.js'
import { State } from '../../js-shims/engine/state.js'
import { readLoopText } from '../../js-shims/fs/loop-text.js'
import type { ActionJob } from '../../js-shims/generated/engine.js'
import { decode, encode } from '../../js-shims/journal/codec.js'
import { rootScope } from '../../js-shims/platform/root-scope.js'
import type { Interceptor } from '../../js-shims/run/interceptor.js'
import type { JobRecord } from '../../js-shims/run/job-log.js'
import type { Scope, Vars } from '../../js-shims/run/scope.js'
import { Emitter } from '../../js-shims/util/emitter.js'
import { errorMessage } from '../../js-shims/util/values.js'
import type { ActionRegistry } from '../api/loop.js'
import { checkFile } from '../language/check.js'
import { Context } from '../runtime/context.js'
import type { TaskInput, TaskResult } from './protocol.js'
import { refuseSecrets } from './request.js'
import { TASK_RULES } from './task-rules.js'
import type { WorkerSlot } from './worker-slot.js'

/** A task's events go into the history with its result, so a talkative agent's are limited. */
const MOST_EVENTS = 100
const LONGEST_TEXT = 2000
/** The key of the placement's own browser session. An item that shares the placement has a copy under its lane's id. */
const OWN_SESSION = ''

/** What one task gives rise to while it runs. */
interface SideOutput extends Pick<TaskResult, 'records' | 'events'> {
  /** One for each process that it has started. */
  cleanUps: (() => void)[]
}

/** Tasks run at once, and their results reach the scheduler in any order. So each result must have its own records. */
const sideOutput = new AsyncLocalStorage<SideOutput>()

const IN_ACTION: Interceptor = {
  isMock: false,
  perform(_, job, real): unknown {
    if (job.kind !== 'worker') return real()
    throw new Error(
      "on Temporal a custom action cannot start a worker, as the run's budget would not hold it. Make it a step",
    )
  },
}

export class TaskExecutor {
  /** How many tasks are running or waiting here. */
  tasks = 0
  readonly #root: Scope
  readonly #slot: WorkerSlot
  readonly #actions: ActionRegistry
  readonly #sessions = new Map<string, Promise<Session>>()

  constructor({ records, settings }: TaskInput, slot: WorkerSlot, actions: ActionRegistry) {
    const emitter = new Emitter()
    this.#root = rootScope({ emitter })
    this.#slot = slot
    this.#actions = actions
    const { run } = this.#root
    run.overlay = { settings }
    const pages = new Map(records.flatMap((it) => (it.type === 'page' ? [[it.lane, it.url]] : [])))
    run.jobLog = { past: { pages }, append: (record) => this.#note(record) }
    for (const record of records) if (record.type === 'scratch') run.scratch.adopt(record.path)
    for (const name of ['agent', 'log']) {
      emitter.on(name, ({ data: _, ...event }: Record<string, unknown>) => {
        if (typeof event.text === 'string') event.text = event.text.slice(0, LONGEST_TEXT)
        const events = sideOutput.getStore()?.events ?? []
        if (name !== 'agent' || events.length < MOST_EVENTS) events.push([name, event])
      })
    }
  }

  /** It has files or a browser that later tasks need. */
  get isHeld(): boolean {
    return this.#root.run.scratch.used || this.#sessions.size > 0
  }

  /** Never rejects. */
  async perform(input: TaskInput, signal: AbortSignal): Promise<TaskResult> {
    const { run } = this.#root
    const outcome: Pick<TaskResult, 'value' | 'error'> = {}
    const side: SideOutput = { records: [], events: [], cleanUps: [] }
    try {
      outcome.value = encode('the result', await sideOutput.run(side, () => this.#do(input, signal)))
    } catch (error) {
      outcome.error = errorMessage(error)
    }
    for (const cleanUp of side.cleanUps) cleanUp()
    if (run.scratch.used) side.records.push({ type: 'scratch', path: run.scratch.path })
    return {
      worker: this.#slot.name,
      isHeld: this.isHeld,
      ...outcome,
      secrets: run.secrets.foundInJson(`${outcome.value ?? ''} ${JSON.stringify(outcome.error ?? '')}`),
      records: side.records,
      events: side.events,
    }
  }

  async close(): Promise<void> {
    this.#root.run.scratch.removeIfEmpty()
    await this.#closeSessions([...this.#sessions.keys()].reverse())
  }

  async #do(input: TaskInput, signal: AbortSignal): Promise<unknown> {
    const { task, path, lane, worktrees, isOwner } = input
    const scope = Object.assign(this.#root.fork(), {
      path,
      lane,
      signal,
      vars: decode(input.vars ?? '{}') as Vars,
    })
    for (const [lane, tree] of worktrees) scope.run.worktrees.set(lane, tree)
    signal.throwIfAborted()
    if (TASK_RULES[task.kind].usesPage) scope.session = await this.#session(input, scope.vars)
    switch (task.kind) {
      case 'claim':
        return undefined
      case 'leave':
        // For the owner, the worker closes this whole executor.
        return isOwner ? undefined : this.#closeSessions([lane?.id ?? OWN_SESSION])
      case 'action':
        return this.#act(scope, task, input.state)
      case 'readLoop': {
        const text = readLoopText(task.file)
        refuseSecrets(checkFile(task.file, { text, temporal: true }).diagnostics)
        return text
      }
      default:
        return scope.run.platform.perform(scope, task, {})
    }
  }

  /** A custom action works on a copy of the state, and what it sets goes back with its output. It has no journal. */
  async #act(
    { run, path, signal, vars, session }: Scope,
    { action: name, step }: ActionJob,
    state: TaskInput['state'],
  ): Promise<unknown> {
    const action = Object.hasOwn(this.#actions, name) ? this.#actions[name] : undefined
    if (!action) throw new Error(`the worker ${this.#slot.name} has no action "${name}". Start it with --actions`)
    const given = new State(decode(state ?? '') as Map<string, unknown>)
    const writes = new Map<string, unknown>()
    const scope = Object.assign(rootScope({ vars, signal, session, emitter: run.emitter, secrets: run.secrets }), {
      path,
      state: new State(writes, given),
    })
    scope.run.interceptor = IN_ACTION
    const output = await action(Context.of(scope), JSON.parse(step))
    signal.throwIfAborted()
    return { output, writes }
  }

  #session({ browser, lane, isOwner }: TaskInput, vars: Vars): Promise<Session> | null {
    if (!browser) return null
    const opened = (key: string, open: () => Promise<Session>): Promise<Session> => {
      if (!this.#sessions.has(key)) this.#sessions.set(key, open())
      return this.#sessions.get(key) as Promise<Session>
    }
    const own = opened(OWN_SESSION, async () =>
      (await import('../api/browser-session.js')).sessionFor(browser, vars, false),
    )
    if (isOwner || !lane) return own
    return opened(lane.id, async () => (await (await own).clone?.(lane.path.replaceAll(/\W+/g, '-'))) ?? own)
  }

  async #closeSessions(lanes: string[]): Promise<void> {
    for (const lane of lanes) {
      const session = this.#sessions.get(lane)
      this.#sessions.delete(lane)
      await session?.then((it) => it.destroy()).catch(() => {})
    }
  }

  #note(record: JobRecord): void {
    const side = sideOutput.getStore()
    if (record.type === 'page') side?.records.push(record)
    else side?.cleanUps.push(this.#slot.remember(record))
  }
}
