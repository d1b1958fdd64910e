import type { Emitter } from '../js-shims/emitter.js'
import { RunServices } from '../js-shims/run-services.js'
import { Scope, type Vars } from '../js-shims/scope.js'
import type { ClickOptions, ScrollOptions, Session } from '../js-shims/session.js'
import { State } from '../js-shims/state.js'
import { plainPrinter } from './progress/plain.js'

export interface ContextOptions {
  session?: Session | null
  vars?: Vars
  /** A `Map` is used as it is, so the caller sees what steps store. */
  state?: Map<string, unknown> | Record<string, unknown> | null
  emitter?: Emitter | null
  signal?: AbortSignal | null
}

/** What a step works with: the run's state, its vars, its session and its listeners. */
export class Context {
  readonly #scope: Scope

  constructor(options: ContextOptions = {}) {
    this.#scope = options instanceof Scope ? options : rootScope(options, plainPrinter())
    this.#scope.context = this
  }

  /** @internal */
  static of(scope: Scope): Context {
    return (scope.context as Context | undefined) ?? new Context(scope as ContextOptions & Scope)
  }

  /** @internal */
  static scope(ctx: Context): Scope {
    if (!(ctx instanceof Context)) throw new TypeError('the first argument must be the Context that the step was given')
    return ctx.#scope
  }

  /** Null at run time if the run was given no session. */
  get session(): Session {
    return this.#scope.session as Session
  }

  set session(session: Session) {
    this.#scope.session = session
  }

  get vars(): Vars {
    return this.#scope.vars
  }

  set vars(vars: Vars) {
    this.#scope.vars = vars
  }

  /** Aborts when the run is cancelled, or when a sibling in `parallel` or a concurrent `each` fails. */
  get signal(): AbortSignal {
    return this.#scope.signal
  }

  get<T = unknown>(key: string): T | undefined {
    return this.#scope.state.get(key) as T | undefined
  }

  set(key: string, value: unknown): this {
    this.#scope.state.set(key, value)
    return this
  }

  has(key: string): boolean {
    return this.#scope.state.has(key)
  }

  snapshot(): Record<string, unknown> {
    return Object.fromEntries(this.#scope.state.entries())
  }

  /** Prints a line, unless the run is quiet, and tells `log` listeners. */
  log(message: string, data?: unknown): void {
    const { run, path } = this.#scope
    void run.notify('log', { message, path, ...(data === undefined ? {} : { data }) })
  }

  /** Tells `log` listeners, and prints nothing. */
  emitLine(message: string): void {
    const { run, path } = this.#scope
    void run.emitter?.notify('log', { message, path })
  }

  /** Sends an event to the outermost loop's listeners. */
  async emit(event: string, data?: unknown): Promise<void> {
    await this.#scope.run.emitter?.notify(event, data)
  }

  /** A context with more vars. It shares this one's state, unless `isolateState` gives it a copy. */
  fork(vars: Vars = {}, session?: Session | null, options: { isolateState?: boolean } = {}): Context {
    const scope = this.#scope.fork()
    for (const [name, value] of Object.entries(vars)) scope.bind(name, value)
    if (session) scope.session = session
    if (options.isolateState) scope.state = scope.state.copy()
    return Context.of(scope)
  }

  async navigate(url: string): Promise<void> {
    return this.#browser().navigate(url)
  }

  async click(options: ClickOptions): Promise<void> {
    return this.#browser().click(options)
  }

  async type(text: string): Promise<void> {
    return this.#browser().type(text)
  }

  async key(key: string): Promise<void> {
    return this.#browser().key(key)
  }

  async scroll(options: ScrollOptions = {}): Promise<void> {
    return this.#browser().scroll(options)
  }

  async screenshot(): Promise<Buffer> {
    return this.#browser().screenshot()
  }

  #browser(): Session {
    if (!this.#scope.session) throw new Error('this step needs a browser, but the run was given no session')
    return this.#scope.session
  }
}

/** @internal The scope that a run starts in. */
export function rootScope(options: ContextOptions, printer: Emitter | undefined): Scope {
  const { session, vars, state, emitter, signal } = options
  return new Scope(
    {
      run: new RunServices(emitter ?? undefined, printer),
      state: new State(state instanceof Map ? state : new Map(Object.entries(state ?? {}))),
      session: session ?? null,
      signal: signal ?? new AbortController().signal,
      path: '',
      depth: 0,
    },
    { vars: { ...vars } },
  )
}
