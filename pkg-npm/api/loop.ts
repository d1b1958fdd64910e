import type { Session } from '../../js-shims/browser/session.js'
import type { Backoff, BuiltStep } from '../../js-shims/generated/engine.js'
import type { Vars } from '../../js-shims/run/scope.js'
import { Emitter, type Listener, type Payload } from '../../js-shims/util/emitter.js'
import type { LoopFileStep } from '../language/files.js'
import type { Context } from '../runtime/context.js'
import { type EffectFn, type EffectOptions, effect } from '../runtime/effects.js'
import type { LoopEvents } from '../runtime/events.js'
import { type LoopParts, type RunLog, type RunOptions, runInside, runLoop } from '../runtime/run.js'
import { type RunHandle, startInBackground } from './background.js'
import { deliver } from './checkpoints.js'
import { type DispatchFn, type SuspendOptions, waitFor } from './waits.js'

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

type EventName = keyof LoopEvents | (string & {})

export class Loop {
  readonly name: string
  readonly #parts: LoopParts

  constructor(name: string) {
    this.name = name
    const emitter = new Emitter<LoopEvents>()
    this.#parts = {
      name,
      emitter,
      steps: [],
      functions: [],
      handlers: [],
      plugins: [],
      compensations: new Map(),
      defaults: {},
    }
  }

  /** @internal A loop whose first steps are a file's. */
  static fromFile(name: string, file: LoopParts['file']): Loop {
    const loop = new Loop(name)
    loop.#parts.file = file
    return loop
  }

  /** @internal Listeners that act on the world, and so do not hear a mocked or dry run. */
  get notifier(): Emitter<LoopEvents> {
    this.#parts.notifier ??= new Emitter()
    return this.#parts.notifier
  }

  /** Runs loops at once, and gives their logs in order. */
  static runAll(runs: ({ loop: Loop } & RunOptions)[]): Promise<RunLog[]> {
    return Promise.all(runs.map(({ loop, ...options }) => loop.run(options)))
  }

  /** Gives a run the payload that it waits for under `key`. The run may be stopped, or going on in any process. */
  static deliver(checkpointFile: string, key: string, payload?: unknown): void {
    deliver(checkpointFile, key, payload)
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

  /** Adds a step that acts on the world once, however often the run is resumed. See `effect`. */
  effect<Result>(
    name: string,
    fn: EffectFn<Result>,
    effectOptions: EffectOptions<Result> = {},
    options?: StepOptions,
  ): this {
    if (effectOptions.compensate) this.#parts.compensations.set(name, effectOptions.compensate)
    return this.step(name, (ctx) => effect(ctx, name, fn, effectOptions), options)
  }

  /** Adds a step that suspends the run until a payload is delivered. See `waitFor`. */
  suspend(name: string, dispatch: DispatchFn | null, waitOptions: SuspendOptions = {}, options?: StepOptions): this {
    this.#parts.suspends = true
    return this.step(name, (ctx) => waitFor(ctx, name, dispatch, waitOptions), options)
  }

  /** Sets vars that apply where a run supplies none. */
  defaults(vars: Vars): this {
    this.#parts.defaults = { ...this.#parts.defaults, ...vars }
    return this
  }

  use(plugin: Plugin): this {
    this.#parts.plugins.push(plugin)
    return this
  }

  on<Name extends EventName>(event: Name, listener: Listener<Payload<LoopEvents, Name>>): this {
    this.#parts.emitter.on(event, listener)
    return this
  }

  off<Name extends EventName>(event: Name, listener: Listener<Payload<LoopEvents, Name>>): this {
    this.#parts.emitter.off(event, listener)
    return this
  }

  /** Runs the loop. It resolves also when a step fails: see the log's `status`. */
  run(options: RunOptions = {}): Promise<RunLog> {
    return runLoop(this.#parts, options)
  }

  /** Starts a run that can be paused, resumed and cancelled. */
  runBackground(options: RunOptions = {}): RunHandle {
    return startInBackground(this.#parts, options)
  }

  /** Runs the loop's steps in a context that exists already, and throws what a failed step threw. */
  runWith(ctx: Context): Promise<void> {
    return runInside(this.#parts, ctx)
  }

  #call(name: string, fn: StepFn): BuiltStep {
    if (typeof fn !== 'function') throw new TypeError(`step "${name}" needs a function, not ${typeof fn}`)
    return { name: String(name), function: this.#parts.functions.push(fn) - 1 }
  }

  #add(step: BuiltStep, options: StepOptions | undefined): this {
    if (options) {
      const { onError } = options
      if (onError != null && typeof onError !== 'function') {
        throw new TypeError(`step "${step.name}": onError must be a function. To skip a failure, set skipOnError.`)
      }
      step.recovery = { ...options, onError: onError && this.#parts.handlers.push(onError) - 1 }
    }
    this.#parts.steps.push(step)
    return this
  }
}

/** Runs one function as a loop. */
export function run(name: string, session: Session | null, fn: StepFn, options: RunOptions = {}): Promise<RunLog> {
  return new Loop(name).step(name, fn).run({ ...options, session })
}
