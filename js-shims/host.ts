// The object that the engine calls for everything but scopes. `src/wasm/imports.rs` is the other side.

import { type Emitter, isThenable } from './emitter.js'
import { awaitEngine, type Engine } from './engine.js'
import type {
  Caller,
  Ended,
  ErrandJob,
  Event,
  Outcome,
  ShellJob,
  ShellOutcome,
  Topic,
  WorkerJob,
} from './generated/engine.js'
import type { Journal } from './journal/journal.js'
import { platform } from './platform.js'
import type { Scope } from './scope.js'
import type { Session } from './session.js'
import { latestStamp } from './state.js'
import { SuspendSignal } from './suspend-signal.js'
import { breathe, deadline, sleep } from './timers.js'
import { errorMessage, toError, toText } from './values.js'
import type { Driver } from './work.js'

/** The user code that one call into the scheduler can reach, by the index or name that the engine knows it by. */
export interface UserCode {
  function?(scope: Scope, index: number): unknown
  action?(scope: Scope, name: string, step: object): unknown
  handler?(scope: Scope, index: number, error: Error, step: string): unknown
  /** Resolves to true for another try. */
  plugin?(scope: Scope, index: number, error: Error, step: { name: string; index: number }): unknown
  /** In place of the worker's own driver. */
  drive?: Driver
  checkWorktree?(directory: string): unknown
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
    return await run.scratch.hold(() => awaitEngine((engine) => start(engine, host, { run: run.id, path, depth })))
  } finally {
    host.enter(scope, path, depth)
  }
}

let lanes = 0

class Host {
  readonly #run: Scope['run']
  readonly #depth: number
  readonly #code: UserCode
  /** The engine runs the tasks of all runs from one queue, so each call out must return to its own async context. */
  readonly #context = platform.asyncContext()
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
    return platform.resolveWorkdir(this.#run.cwd, workdir)
  }

  scratchUsed(): boolean {
    return this.#run.scratch.used
  }

  end(scope: Scope, ended: Ended): unknown {
    const missing = this.#run.standIn?.missing
    if (missing && ended.status === 'completed') throw missing
    return this.#call(() => this.#code.end?.(scope, ended))
  }

  stamp(): number {
    return latestStamp()
  }

  sleep(scope: Scope, ms: number): Promise<void> {
    return (platform.sleep ?? sleep)(this.#run.standIn?.free ? 0 : ms, scope.signal)
  }

  deadline(scope: Scope, ms: number): Promise<void> {
    return platform.deadline?.(scope, ms) ?? deadline(ms, scope.signal)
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

  readLoop(file: string): unknown {
    return this.#run.readLoop(file)
  }

  openLane(scope: Scope, path: string, id: string | undefined): unknown {
    scope.lane = { id: id ?? `lane ${++lanes}`, path, parent: scope.lane }
    const clone = scope.session?.clone?.bind(scope.session)
    if (!clone || this.#run.standIn?.free) return undefined
    return this.#call(async () => {
      scope.session = await clone(path.replaceAll(/\W+/g, '-').replace(/-$/, ''))
      this.#clones.set(scope, scope.session)
    })
  }

  closeLane(scope: Scope, keep: boolean): unknown {
    const { lane } = scope
    const clone = this.#clones.get(scope)
    const joining = keep && lane && this.#run.worktrees.has(lane.id) ? lane : undefined
    if (!clone && !joining) return platform.leaveLane?.(scope, keep)
    this.#clones.delete(scope)
    return this.#call(async () => {
      try {
        await clone?.destroy()
      } catch (error) {
        void this.#run.notify('log', {
          message: `the session was not closed: ${errorMessage(error)}`,
          path: scope.path,
        })
      }
      if (joining) await platform.joinLane(scope, joining).finally(() => platform.leaveLane?.(scope, keep))
    })
  }

  checkWorktree(workdir: string): unknown {
    return this.#code.checkWorktree?.(this.directory(workdir))
  }

  enter(scope: Scope, path: string, depth: number): void {
    scope.path = path
    scope.depth = depth
  }

  work(scope: Scope, job: WorkerJob): unknown {
    const real = (): Promise<Outcome> => platform.work(scope, job, this.#code.drive)
    return this.#call(() => this.#run.standIn?.work(scope, job, real) ?? real())
  }

  shell(scope: Scope, job: ShellJob): unknown {
    const { secrets } = this.#run
    // An earlier step may have set a variable.
    secrets.learnAll(globalThis.process?.env).learnAll(job.env)
    const real = async (): Promise<ShellOutcome> => {
      const outcome = await platform.shell(scope, job)
      for (const printed of [outcome.stdout, outcome.stderr]) secrets.learnText(printed)
      return outcome
    }
    return this.#call(() => this.#run.standIn?.shell(scope, job, real) ?? real())
  }

  perform(scope: Scope, job: ErrandJob): unknown {
    const message = job.action === 'send' && this.#run.secrets.maskValue({ title: job.title, text: job.text })
    const real = (): Promise<unknown> => platform.perform(scope, { ...job, ...message })
    return this.#call(() => this.#run.standIn?.perform(scope, job, real) ?? real())
  }

  callFunction(scope: Scope, index: number): unknown {
    return this.#try(scope, () => this.#code.function?.(scope, index))
  }

  callAction(scope: Scope, name: string, step: object): unknown {
    const real = (): unknown => this.#code.action?.(scope, name, step)
    return this.#try(scope, () => this.#run.standIn?.act(scope, name, real) ?? real())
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
