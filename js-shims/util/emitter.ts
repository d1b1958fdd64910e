import { errorMessage } from './values.js'

export type Listener<Data> = (data: Data) => unknown

// biome-ignore lint/suspicious/noExplicitAny: the user's own events carry what the user says they do
type AnyEvents = any

/** The payload of a known event, and anything for a custom one. */
export type Payload<Events, Name> = Name extends keyof Events ? Events[Name] : AnyEvents

/** Listeners run in order and are awaited. One that throws is reported on stderr, and the rest still run. */
export class Emitter<Events = AnyEvents> {
  /** Replaced and never changed, so that a listener may add or remove listeners. */
  readonly #listeners = new Map<string, readonly Listener<never>[]>()
  #topics: Set<string> | undefined

  on<Name extends (keyof Events & string) | (string & {})>(
    name: Name,
    listener: Listener<Payload<Events, Name>>,
  ): this {
    return this.#replace(name, [...(this.#listeners.get(name) ?? []), listener])
  }

  off<Name extends (keyof Events & string) | (string & {})>(
    name: Name,
    listener: Listener<Payload<Events, Name>>,
  ): this {
    return this.#replace(name, this.#listeners.get(name)?.filter((other) => other !== listener) ?? [])
  }

  async emit(name: string, data?: unknown): Promise<void> {
    await this.notify(name, data)
  }

  hasListeners(name: string): boolean {
    return this.#listeners.has(name)
  }

  /** @internal Whether anyone listens to an event whose name starts with `topic`, up to its colon. */
  hears(topic: string): boolean {
    this.#topics ??= new Set([...this.#listeners.keys()].map((name) => name.split(':')[0] ?? name))
    return this.#topics.has(topic)
  }

  /** @internal As `emit`, with no promise unless a listener gave one. */
  notify(name: string, data: unknown, listeners = this.#listeners.get(name) ?? []): Promise<void> | undefined {
    const report = (error: unknown): void => console.error(`a listener for "${name}" failed: ${errorMessage(error)}`)
    for (const [index, listener] of listeners.entries()) {
      try {
        const result = listener(data as never)
        if (isThenable(result)) {
          const settled = Promise.resolve(result).catch(report)
          return settled.then(() => this.notify(name, data, listeners.slice(index + 1)))
        }
      } catch (error) {
        report(error)
      }
    }
    return undefined
  }

  #replace(name: string, listeners: readonly Listener<never>[]): this {
    if (listeners.length > 0) this.#listeners.set(name, listeners)
    else this.#listeners.delete(name)
    this.#topics = undefined
    return this
  }
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as { then?: unknown } | null | undefined)?.then === 'function'
}
