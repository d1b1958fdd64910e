import { Emitter, type Listener, type Payload } from '../js-shims/emitter.js'
import type { Backoff, BuiltStep, LoopReport, LoopSource, RunSummary } from '../js-shims/generated/engine.js'
import { schedule, type UserCode } from '../js-shims/host.js'
import type { Scope, Vars } from '../js-shims/scope.js'
import type { Session } from '../js-shims/session.js'
import { Context, rootScope } from './context.js'
import type { LoopEvents } from './events.js'
import type { LoopFileStep } from './files.js'
import { plainPrinter } from './progress/plain.js'

export type StepFn = (ctx: Context) => unknown

/** Custom actions by name. Each gets its step as written, and what it returns is the step's output. */
export type ActionRegistry = Record<string, (ctx: Context, step: LoopFileStep) => unknown>

export interface StepOptions {
  retries?: number
  /** In milliseconds. */
  retryDelay?: number
  retryBackoff?: Backoff
  skipOnError?: boolean
  /** Runs once retries and plugins have given up. If it does not throw, the step counts as recovered. */
  onError?: (error: Error, ctx: Context) => unknown
}

export interface Plugin {
  name: string
  hooks?: {
    /** Return true to try the step again. `step` is the same object for every failure of one run of a step. */
    onStepError?: (error: Error, step: { name: string; index: number }, ctx: Context) => unknown
  }
}

export interface RunOptions {
  session?: Session | null
  vars?: Vars
  /** The first and last step to run, counted from 1. */
  startAt?: number | null
  stopAt?: number | null
  signal?: AbortSignal | null
  /** Told when a step fails the run. */
  onError?: ((error: Error, ctx: Context, stepName: string) => unknown) | null
  /** Print nothing. Listeners still hear everything. */
  quiet?: boolean
}

export interface RunLog extends RunSummary {
  loop: string
  session: string
  startedAt: string
  finishedAt: string
  /** The run's private directory, if workers left files in it. */
  scratchDir?: string
}

type Handler = (error: Error, ctx: Context, stepName: string) => unknown
type EventName = keyof LoopEvents | (string & {})

/** The index of a run's own `onError`, which is not among the loop's handlers. */
const RUN_HANDLER = 2 ** 32 - 1

export class Loop {
  readonly name: string
  readonly #emitter = new Emitter<LoopEvents>()
  readonly #steps: BuiltStep[] = []
  readonly #functions: StepFn[] = []
  readonly #handlers: Handler[] = []
  readonly #plugins: Plugin[] = []
  #defaults: Vars = {}
  #file: { source: LoopSource; actions: ActionRegistry } | undefined

  constructor(name: string) {
    this.name = name
  }

  /** @internal A loop whose first steps are a file's. */
  static fromFile(name: string, source: LoopSource, actions: ActionRegistry): Loop {
    const loop = new Loop(name)
    loop.#file = { source, actions }
    return loop
  }

  /** Adds a step. What `fn` returns is dropped: keep a result with `ctx.set`. */
  step(name: string, fn: StepFn, options?: StepOptions): this {
    return this.#add(this.#call(name, fn), options)
  }

  /** Adds a step that runs functions at once. Given an object, it stores each result under its key. */
  parallel(name: string, fns: Record<string, StepFn> | StepFn[], options?: StepOptions): this {
    const steps = Object.entries(fns).map(([key, fn]) => this.#call(key, fn))
    return this.#add({ name, group: { steps, keyed: !Array.isArray(fns) } }, options)
  }

  /** Sets vars that apply where a run supplies none. */
  defaults(vars: Vars): this {
    this.#defaults = { ...this.#defaults, ...vars }
    return this
  }

  use(plugin: Plugin): this {
    this.#plugins.push(plugin)
    return this
  }

  on<Name extends EventName>(event: Name, listener: Listener<Payload<LoopEvents, Name>>): this {
    this.#emitter.on(event, listener)
    return this
  }

  off<Name extends EventName>(event: Name, listener: Listener<Payload<LoopEvents, Name>>): this {
    this.#emitter.off(event, listener)
    return this
  }

  /** Runs the loop. It resolves also when a step fails: see the log's `status`. */
  async run(options: RunOptions = {}): Promise<RunLog> {
    const printer = options.quiet ? undefined : plainPrinter()
    const { session, vars, signal } = options
    const scope = rootScope({ session, vars, signal, emitter: this.#emitter }, printer)
    const head = { loop: this.name, session: session?.id ?? 'none', startedAt: new Date().toISOString() }
    scope.guard()
    try {
      const { summary } = await this.#schedule(scope, options, String(head.session))
      const scratchDir = scope.run.scratch.path
      return { ...head, finishedAt: new Date().toISOString(), ...summary, ...(scratchDir && { scratchDir }) }
    } catch (error) {
      // The engine is gone, so nothing else will stop the workers that it started.
      scope.abort()
      throw error
    } finally {
      scope.release()
    }
  }

  /** Runs the loop's steps in a context that exists already, and throws what a failed step threw. */
  async runWith(ctx: Context): Promise<void> {
    const scope = Context.scope(ctx)
    const hasDefaults = this.#file || Object.keys(this.#defaults).length > 0
    const { summary, error } = await this.#schedule(hasDefaults ? scope.fork() : scope, {})
    if (summary.status !== 'completed') throw error
  }

  #schedule(scope: Scope, { startAt, stopAt, onError }: RunOptions, session?: string): Promise<LoopReport> {
    for (const [name, value] of Object.entries(this.#defaults)) {
      if (scope.bound(name) == null) scope.bindDefault(name, value)
    }
    const request = {
      name: this.name,
      file: this.#file?.source,
      steps: this.#steps,
      plugins: this.#plugins.map((plugin) => String(plugin.name)),
      session,
      startAt: startAt ?? undefined,
      stopAt: stopAt ?? undefined,
      onError: onError ? RUN_HANDLER : undefined,
    }
    return schedule(scope, this.#code(onError), (engine, host, caller) => engine.runLoop(host, scope, caller, request))
  }

  #code(onRunError: Handler | null | undefined): UserCode {
    let failing: { name: string; index: number } | undefined
    return {
      emitter: this.#emitter,
      function: (scope, index) => this.#functions[index]?.(Context.of(scope)),
      action: (scope, name, step) => this.#file?.actions[name]?.(Context.of(scope), step as LoopFileStep),
      handler: (scope, index, error, step) =>
        (index === RUN_HANDLER ? onRunError : this.#handlers[index])?.(error, Context.of(scope), step),
      plugin: (scope, index, error, step) => {
        if (failing?.index !== step.index) failing = step
        return this.#plugins[index]?.hooks?.onStepError?.(error, failing, Context.of(scope))
      },
    }
  }

  #call(name: string, fn: StepFn): BuiltStep {
    if (typeof fn !== 'function') throw new TypeError(`step "${name}" needs a function, not ${typeof fn}`)
    return { name: String(name), function: this.#functions.push(fn) - 1 }
  }

  #add(step: BuiltStep, options: StepOptions | undefined): this {
    if (options) {
      const { onError } = options
      if (onError != null && typeof onError !== 'function') {
        throw new TypeError(`step "${step.name}": onError must be a function. To skip a failure, set skipOnError.`)
      }
      step.recovery = { ...options, onError: onError && this.#handlers.push(onError) - 1 }
    }
    this.#steps.push(step)
    return this
  }
}

/** Runs one function as a loop. */
export function run(name: string, session: Session | null, fn: StepFn, options: RunOptions = {}): Promise<RunLog> {
  return new Loop(name).step(name, fn).run({ ...options, session })
}
