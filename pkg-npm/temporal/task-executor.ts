// One site's state on its worker, and doing its tasks with the code that a local run uses.

import type { Session } from '../../js-shims/browser/session.js'
import { State } from '../../js-shims/engine/state.js'
import { readLoopText } from '../../js-shims/fs/loop-text.js'
import type { ActionJob } from '../../js-shims/generated/engine.js'
import { decode, encode } from '../../js-shims/journal/codec.js'
import type { Journal } from '../../js-shims/journal/journal.js'
import { JournalIndex } from '../../js-shims/journal/journal-index.js'
import type { JournalRecord, Numbered } from '../../js-shims/journal/records.js'
import { rootScope } from '../../js-shims/platform/root-scope.js'
import type { Interceptor } from '../../js-shims/run/interceptor.js'
import type { Scope, Vars } from '../../js-shims/run/scope.js'
import { Emitter } from '../../js-shims/util/emitter.js'
import { errorMessage } from '../../js-shims/util/values.js'
import type { ActionRegistry } from '../api/loop.js'
import { checkFile } from '../language/check.js'
import { Context } from '../runtime/context.js'
import type { Event, TaskInput, TaskResult } from './protocol.js'
import { refuseSecrets } from './request.js'
import type { WorkerSlot } from './worker-slot.js'

/** A worker's events reach the run with its result, and the history should not fill with them. */
const MOST_EVENTS = 100
const LONGEST_TEXT = 2000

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
  users = 0
  readonly #root: Scope
  readonly #slot: WorkerSlot
  readonly #actions: ActionRegistry
  /** By lane. The site's own is under the empty text. */
  readonly #sessions = new Map<string, Promise<Session>>()
  readonly #forgetters = new Map<string, (() => void)[]>()
  #records: JournalRecord[] = []
  #events: Event[] = []

  constructor({ records, settings }: TaskInput, slot: WorkerSlot, actions: ActionRegistry) {
    const emitter = new Emitter()
    ;[this.#root, this.#slot, this.#actions] = [rootScope({ emitter }), slot, actions]
    const { run } = this.#root
    run.overlay = { settings }
    run.journal = {
      past: JournalIndex.of(records as Numbered[]),
      append: (record: JournalRecord) => this.#note(record),
    } as unknown as Journal
    for (const record of records) if (record.type === 'scratch') run.scratch.adopt(record.path)
    for (const name of ['agent', 'log']) {
      emitter.on(name, ({ data: _, ...event }: Record<string, unknown>) => {
        if (typeof event.text === 'string') event.text = event.text.slice(0, LONGEST_TEXT)
        if (name !== 'agent' || this.#events.length < MOST_EVENTS) this.#events.push([name, event])
      })
    }
  }

  get isHeld(): boolean {
    return this.#root.run.scratch.used || this.#sessions.size > 0
  }

  /** Never rejects. */
  async perform(input: TaskInput, signal: AbortSignal): Promise<TaskResult> {
    const { run } = this.#root
    const outcome: Pick<TaskResult, 'value' | 'error'> = {}
    try {
      outcome.value = encode('the result', await this.#do(input, signal))
    } catch (error) {
      outcome.error = errorMessage(error)
    }
    for (const forget of this.#forgetters.get(input.path) ?? []) forget()
    this.#forgetters.delete(input.path)
    if (run.scratch.used) this.#records.push({ type: 'scratch', path: run.scratch.path })
    return {
      worker: this.#slot.name,
      isHeld: this.isHeld,
      ...outcome,
      secrets: run.secrets.foundInJson(`${outcome.value ?? ''} ${JSON.stringify(outcome.error ?? '')}`),
      records: this.#records.splice(0),
      events: this.#events.splice(0),
    }
  }

  async close(): Promise<void> {
    this.#root.run.scratch.removeIfEmpty()
    await this.#leave([...this.#sessions.keys()].reverse())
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
    if (['worker', 'browser', 'action'].includes(task.kind)) scope.session = await this.#session(input, scope.vars)
    switch (task.kind) {
      case 'claim':
        return undefined
      case 'leave':
        return isOwner ? undefined : this.#leave([lane?.id ?? ''])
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

  /** It runs in a run of its own, which has no journal. */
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
    const own = opened('', async () => (await import('../api/browser-session.js')).sessionFor(browser, vars, false))
    if (isOwner || !lane) return own
    return opened(lane.id, async () => (await (await own).clone?.(lane.path.replaceAll(/\W+/g, '-'))) ?? own)
  }

  async #leave(lanes: string[]): Promise<void> {
    for (const lane of lanes) {
      const session = this.#sessions.get(lane)
      this.#sessions.delete(lane)
      await session?.then((it) => it.destroy()).catch(() => {})
    }
  }

  /** The workflow writes a task's own records. */
  #note(record: JournalRecord): void {
    if (record.type === 'page') this.#records.push(record)
    if (record.type !== 'child') return
    this.#forgetters.set(record.path, [...(this.#forgetters.get(record.path) ?? []), this.#slot.remember(record)])
  }
}
