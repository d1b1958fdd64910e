import { browserOf, type ClickOptions, type ScrollOptions, type Session } from '../../js-shims/browser/session.js'
import { contents, emptyCheckpoint, writeCheckpoint } from '../../js-shims/journal/checkpoint-file.js'
import { rootScope } from '../../js-shims/platform/root-scope.js'
import { Scope, type Vars } from '../../js-shims/run/scope.js'
import { Emitter } from '../../js-shims/util/emitter.js'
import type { LoopEvents } from './events.js'
import type { Logger } from './logger.js'
import { printPlain } from './progress/plain.js'

export interface ContextOptions {
  session?: Session | null
  vars?: Vars
  /** A `Map` is used as it is, so the caller sees what steps store. */
  state?: Map<string, unknown> | Record<string, unknown> | null
  emitter?: Emitter | null
  signal?: AbortSignal | null
  /** Gets `ctx.log` lines in place of stdout. */
  logger?: Pick<Logger, 'write'> | null
  /** Where `saveCheckpoint`, effects and waits are saved. */
  checkpointFile?: string | null
}

/** What a step works with: the run's state, its vars, its session and its listeners. */
export class Context {
  readonly #scope: Scope

  constructor(options: ContextOptions = {}) {
    this.#scope = options instanceof Scope ? options : standaloneScope(options)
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
    if (this.#scope.step) this.#scope.step.watchesSignal = true
    return this.#scope.signal
  }

  get<T = unknown>(key: string): T | undefined {
    this.#scope.touch('read', key)
    return this.#scope.state.get(key) as T | undefined
  }

  set(key: string, value: unknown): this {
    this.#scope.state.set(key, value)
    this.#scope.run.secrets.learnOutput(key, value)
    this.#scope.touch('set', key)
    return this
  }

  has(key: string): boolean {
    return this.#scope.state.has(key)
  }

  snapshot(): Record<string, unknown> {
    const entries = this.#scope.state.entries()
    for (const [key] of entries) this.#scope.touch('read', key)
    return Object.fromEntries(entries)
  }

  /** Saves the state now. If the step does not finish, a resume runs it again from this state. */
  async saveCheckpoint(): Promise<void> {
    if (!this.#scope.run.saveState) throw new Error('saveCheckpoint() requires checkpointFile')
    await this.saveCheckpointIfConfigured()
  }

  async saveCheckpointIfConfigured(): Promise<void> {
    this.#scope.run.saveState?.(this.#scope)
  }

  /** Prints a line, unless the run is quiet, and tells `log` listeners. */
  log(message: string, data?: unknown): void {
    const { run, path } = this.#scope
    void run.notify('log', { message, path, ...(data === undefined ? {} : { data }) })
  }

  /** Tells `log` listeners, and prints nothing. */
  emitLine(message: string): void {
    const { run, path } = this.#scope
    void run.emitter?.notify('log', run.secrets.maskFields({ message, path }))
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
    return browserOf(this.#scope).navigate(url)
  }

  async click(options: ClickOptions): Promise<void> {
    return browserOf(this.#scope).click(options)
  }

  async type(text: string): Promise<void> {
    return browserOf(this.#scope).type(text)
  }

  async key(key: string): Promise<void> {
    return browserOf(this.#scope).key(key)
  }

  async scroll(options: ScrollOptions = {}): Promise<void> {
    return browserOf(this.#scope).scroll(options)
  }

  async screenshot(): Promise<Buffer> {
    return browserOf(this.#scope).screenshot()
  }
}

/** With no run to journal it, a context writes its whole checkpoint at each save. */
function standaloneScope(options: ContextOptions): Scope {
  const { logger, checkpointFile, session } = options
  const observer = new Emitter<LoopEvents>()
  if (logger) observer.on('log', ({ message, data }) => logger.write(message, data))
  else printPlain(observer)
  const scope = rootScope({ ...options, observer })
  if (checkpointFile) {
    const { run, state } = scope
    run.saveState = run.effectsAndWaits.save = () => {
      writeCheckpoint(checkpointFile, {
        ...emptyCheckpoint('', session?.id ?? 'none'),
        ...contents(state, run.effectsAndWaits),
      })
    }
  }
  return scope
}
