// The object that the engine calls for everything but scopes. `src/wasm/imports.rs` is the other side.

import type { Session } from '../browser/session.js'
import { awaitEngine, type Engine, withEngine } from '../engine/engine.js'
import { latestStamp } from '../engine/state.js'
import { SuspendSignal } from '../engine/suspend-signal.js'
import type { Caller, Ended, Event, Job, Lane, Topic, Worktree, WorktreeCreatedEvent } from '../generated/engine.js'
import type { Journal } from '../journal/journal.js'
import { performMasked } from '../secrets/jobs.js'
import { type Emitter, isThenable } from '../util/emitter.js'
import { asyncContext } from '../util/event-loop.js'
import { breathe, sleep } from '../util/timers.js'
import { errorMessage, toError, toText } from '../util/values.js'
import type { Driver } from '../workers/job.js'
import { lanesAround, type Scope } from './scope.js'
import { exposeWorktree, RUN_LANE, worktreesInState } from './worktree-list.js'

/** The user code that one call into the scheduler can reach, by the index or name that the engine knows it by. */
export interface UserCode {
  function?(scope: Scope, index: number): unknown
  action?(scope: Scope, name: string, step: object): unknown
  handler?(scope: Scope, index: number, error: Error, step: string): unknown
  /** Resolves to true for another try. */
  plugin?(scope: Scope, index: number, error: Error, step: { name: string; index: number }): unknown
  /** In place of the worker's own driver. */
  drive?: Driver
  /** Compensates and saves, once a whole run has ended. */
  end?(scope: Scope, ended: Ended): unknown
  /** The listeners of the loop that is being run. */
  emitter?: Emitter
}

/** Calls the scheduler from `scope`. */
export async function schedule<T>(
  scope: Scope,
  code: UserCode,
  start: (engine: Engine, host: object, caller: Caller) => Promise<T>,
): Promise<T> {
  const { run, path, depth } = scope
  const host = new Host(scope, code)
  try {
    return await run.scratch.hold(() => awaitEngine((engine) => start(engine, host, callerOf(scope))))
  } finally {
    host.enter(scope, path, depth)
  }
}

/** Makes a synchronous call into the scheduler, in which `perform` does each job at once. */
export function callBlocking<T>(
  scope: Scope,
  perform: (job: Job) => unknown,
  call: (engine: Engine, host: object, caller: Caller) => T,
): T {
  const host = new Host(scope, {})
  const emit = host.emit.bind(host)
  host.perform = (_, job) => perform(job)
  host.emit = (...event) => void emit(...event)
  return withEngine((engine) => call(engine, host, callerOf(scope)))
}

function callerOf({ run, path, depth }: Scope): Caller {
  return { run: run.id, path, depth, isMocked: run.interceptor?.isMock === true, worktree: run.overlay }
}

let lanes = 0

class Host {
  readonly #run: Scope['run']
  readonly #depth: number
  readonly #code: UserCode
  /** The engine runs the tasks of all runs from one queue, so each call out must return to its own async context. */
  readonly #context = asyncContext()
  readonly #clones = new Map<Scope, Session>()

  constructor(scope: Scope, code: UserCode) {
    this.#run = scope.run
    this.#depth = scope.depth
    this.#code = code
  }

  append(head: string, tail: unknown): string {
    return head + toText(tail)
  }

  read(value: unknown): string {
    return toText(value)
  }

  size(value: unknown): number {
    return typeof value === 'string' || Array.isArray(value) || value instanceof Uint8Array ? value.length : 0
  }

  field(value: Record<string, unknown> | null, field: string | number): unknown {
    return value != null && Object.prototype.propertyIsEnumerable.call(value, field) ? value[field] : undefined
  }

  fields(value: object | null): string[] {
    return value == null || value instanceof Uint8Array ? [] : Object.keys(value)
  }

  message(error: unknown): string {
    return errorMessage(error)
  }

  suspension(error: unknown): string | undefined {
    return error instanceof SuspendSignal ? String(error.key) : undefined
  }

  get journal(): Journal | undefined {
    return this.#run.journal
  }

  get paused(): boolean {
    return this.#run.paused
  }

  directory(workdir: string): string {
    return this.#run.platform.resolveWorkdir(this.#run.cwd, workdir)
  }

  scratchUsed(): boolean {
    return this.#run.scratch.used
  }

  end(scope: Scope, ended: Ended): unknown {
    const missing = this.#run.interceptor?.missing
    if (missing && ended.status === 'completed') throw missing
    return this.#call(() => this.#code.end?.(scope, ended))
  }

  stamp(): number {
    return latestStamp()
  }

  sleep(scope: Scope, ms: number): Promise<void> {
    return this.#run.interceptor?.isMock ? sleep(0, scope.signal) : this.#run.platform.sleep(scope, ms)
  }

  deadline(scope: Scope, ms: number): Promise<void> {
    return this.#run.platform.deadline(scope, ms)
  }

  breathe(): Promise<void> | undefined {
    return breathe()
  }

  /** Whether this call is the run itself, and not something that one of its steps called. */
  get #outermost(): boolean {
    return this.#depth === 0 && this.#code.emitter === this.#run.emitter
  }

  listens(topic: Topic): boolean {
    if (topic !== 'step' || this.#outermost) return this.#run.hears(topic)
    return this.#code.emitter?.hears(topic) || this.#run.hears('substep')
  }

  /** A loop hears `step:*` about its own steps, and the outermost loop hears `substep:*` about all others. */
  emit({ name, data }: Event, error: unknown): unknown {
    const payload = error === undefined ? data : { ...data, error: toError(error) }
    return this.#call(() => {
      if (!('depth' in data)) return this.#run.notify(name, payload)
      if (data.depth > this.#depth) return this.#run.notify(`sub${name}`, payload)
      if (this.#outermost) return this.#run.notify(name, payload)
      const own = this.#code.emitter?.notify(name, this.#run.secrets.maskFields(payload))
      return Promise.all([own, this.#run.notify(`sub${name}`, payload)])
    })
  }

  lanes({ lane }: Scope): Lane[] {
    return lanesAround(lane)
  }

  worktrees(scope: Scope, lane: string | undefined): [string, Worktree][] {
    return [...this.#run.worktrees.entries(lane), ...(lane === RUN_LANE ? worktreesInState(scope) : [])]
  }

  setWorktree(lane: string, tree: Worktree): void {
    this.#run.worktrees.set(lane, tree)
  }

  exposeWorktree(scope: Scope, workdir: string, tree: WorktreeCreatedEvent): void {
    exposeWorktree(scope, workdir, tree)
  }

  openLane(scope: Scope, path: string, id: string | undefined): unknown {
    scope.lane = { id: id ?? `lane ${++lanes}`, path, parent: scope.lane }
    const clone = scope.session?.clone?.bind(scope.session)
    if (!clone || this.#run.interceptor?.isMock) return undefined
    return this.#call(async () => {
      scope.session = await clone(path.replaceAll(/\W+/g, '-').replace(/-$/, ''))
      this.#clones.set(scope, scope.session)
    })
  }

  closeLane(scope: Scope, hasSucceeded: boolean): unknown {
    const leave = (): unknown => this.#run.platform.leaveLane?.(scope, hasSucceeded)
    const clone = this.#clones.get(scope)
    if (!clone) return leave()
    this.#clones.delete(scope)
    return this.#call(async () => {
      try {
        await clone.destroy()
      } catch (error) {
        const message = `the session was not closed: ${errorMessage(error)}`
        void this.#run.notify('log', { message, path: scope.path })
      }
      await leave()
    })
  }

  enter(scope: Scope, path: string, depth: number): void {
    scope.path = path
    scope.depth = depth
  }

  perform(scope: Scope, job: Job): unknown {
    const { platform, interceptor, secrets } = this.#run
    const intercepted = (job: Job): unknown => {
      const real = (): unknown => platform.perform(scope, job, this.#code)
      return interceptor ? interceptor.perform(scope, job, real) : real()
    }
    const perform = (): unknown => performMasked(secrets, job, intercepted)
    return job.kind === 'action' ? this.#try(scope, perform) : this.#call(perform)
  }

  callFunction(scope: Scope, index: number): unknown {
    return this.#try(scope, () => this.#code.function?.(scope, index))
  }

  callHandler(scope: Scope, index: number, error: unknown, step: string): unknown {
    return this.#call(() => this.#code.handler?.(scope, index, toError(error), step))
  }

  callPlugin(scope: Scope, plugin: number, error: unknown, name: string, index: number): unknown {
    return this.#call(async () =>
      (await this.#code.plugin?.(scope, plugin, toError(error), { name, index })) ? true : undefined,
    )
  }

  /** One try of a step. If it is journaled, it makes its waits afresh, and is not finished if it was cut short. */
  #try({ step, signal }: Scope, code: () => unknown): unknown {
    if (!step || this.#depth > 0) return this.#call(code)
    step.waits = undefined
    const unlessCutShort = (output: unknown): unknown => {
      if (step.watchesSignal) signal.throwIfAborted()
      return output
    }
    const result = this.#call(code)
    return result instanceof Promise ? result.then(unlessCutShort) : unlessCutShort(result)
  }

  #call(code: () => unknown): unknown {
    const result = this.#context.runInAsyncScope(code)
    return isThenable(result) ? Promise.resolve(result) : result
  }
}
