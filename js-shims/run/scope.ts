// Where steps run: the state that they share, the vars that they see, their session and the signal that stops them.
// The engine holds scopes by handle, and user code sees one as a `Context`.

import type { Session } from '../browser/session.js'
import { ABSENT, latestStamp, State } from '../engine/state.js'
import type { Lane } from '../generated/engine.js'
import type { OpenStep } from '../journal/journal.js'
import { followSignal } from '../util/abort.js'
import type { RunServices } from './run-services.js'

export type Vars = Record<string, unknown>

export interface NestedLane extends Lane {
  parent: NestedLane | undefined
}

/** A lane and those that enclose it, outermost first. */
export function lanesAround(lane: NestedLane | undefined): Lane[] {
  return lane ? [...lanesAround(lane.parent), { id: lane.id, path: lane.path }] : []
}

export class Scope {
  readonly run: RunServices
  state: State
  session: Session | null
  signal: AbortSignal
  /** The step that runs in this scope now, and how many steps deep it is. */
  path: string
  depth: number
  /** The `Context` that user code has been given for this scope. */
  context: object | undefined
  /** The journaled step that it belongs to. */
  step: OpenStep | undefined
  lane: NestedLane | undefined

  readonly parent: Scope | undefined
  readonly #began = latestStamp()
  /** What this scope binds. An item that runs no JS never pays for a `vars` object. */
  readonly #names: string[] = []
  readonly #values: unknown[] = []
  #vars: Vars | undefined
  #guard: ReturnType<typeof followSignal> | undefined

  constructor(
    from: Pick<Scope, 'run' | 'state' | 'session' | 'signal' | 'path' | 'depth' | 'step' | 'lane'>,
    origin: { vars: Vars } | Scope,
  ) {
    this.run = from.run
    this.state = from.state
    this.session = from.session
    this.signal = from.signal
    this.path = from.path
    this.depth = from.depth
    this.step = from.step
    this.lane = from.lane
    if (origin instanceof Scope) this.parent = origin
    else this.vars = origin.vars
  }

  fork(): Scope {
    return new Scope(this, this)
  }

  get vars(): Vars {
    if (!this.#vars) {
      const vars = { ...this.parent?.vars }
      for (const [index, name] of this.#names.entries()) define(vars, name, this.#values[index])
      this.#vars = vars
    }
    return this.#vars
  }

  set vars(vars: Vars) {
    this.#vars = vars
    this.run.secrets.learnAll(vars)
  }

  bind(name: string, value: unknown): void {
    this.run.secrets.learn(name, value)
    this.#names.push(name)
    this.#values.push(value)
    if (this.#vars) define(this.#vars, name, value)
  }

  bindDefault(name: string, value: unknown): void {
    this.run.secrets.learn(name, value)
    define(this.vars, name, value)
  }

  bound(name: string): unknown {
    if (this.#vars) return Object.hasOwn(this.#vars, name) ? this.#vars[name] : undefined
    const index = this.#names.lastIndexOf(name)
    return index < 0 ? this.parent?.bound(name) : this.#values[index]
  }

  boundAt(name: string): number {
    for (let scope: Scope | undefined = this; scope; scope = scope.parent) {
      if (scope.#names.includes(name)) return scope.#began
    }
    return this.bound(name) == null ? ABSENT : 0
  }

  /** The items and subloop vars that enclose it, outermost first. An item's position is left out. */
  get bindings(): unknown[] {
    const own = this.#values.filter((_, index) => this.#names[index] !== '_index' && this.#names[index] !== '_total')
    return [...(this.parent?.bindings ?? []), ...own]
  }

  store(name: string, value: unknown): void {
    this.state.set(name, value)
    this.run.secrets.learnOutput(name, value)
    // A group's output is made afresh by every resume.
    if (this.step) this.step.set.add(name)
    else if (this.run.journal) this.state.saved.delete(name)
  }

  /** Notes that user code has set or read a key, so that the journal saves it. */
  touch(how: 'set' | 'read', key: string): void {
    ;(this.step?.open ? this.step : this.run.journal?.betweenSteps)?.[how].add(key)
  }

  /** Its step has paid for a worker, so that step's record must reach the disk. */
  markPaid(): void {
    if (this.step) this.step.acted = true
  }

  stored(name: string): unknown {
    return this.state.get(name)
  }

  storedAt(name: string): number {
    return this.state.stamp(name)
  }

  isolate(): void {
    this.state = new State(new Map(), this.state)
  }

  guard(): void {
    this.#guard = followSignal(this.signal)
    this.signal = this.#guard.signal
  }

  release(): void {
    this.#guard?.release()
  }

  abort(): void {
    this.#guard?.abort()
  }

  /** Whether it is among steps that run at once. The run's own guard is not one of those. */
  get concurrent(): boolean {
    return this.parent !== undefined && (this.#guard !== undefined || this.parent.concurrent)
  }

  get aborted(): boolean {
    return this.signal.aborted
  }
}

/** Unlike assignment, this makes `__proto__` an ordinary name. */
function define(vars: Vars, name: string, value: unknown): void {
  Object.defineProperty(vars, name, { value, writable: true, enumerable: true, configurable: true })
}
