/** Something that is opened on first use, once for all who ask at the same time, and again after a failure or a close. */
export class Lazy<T extends { close(): unknown }> {
  readonly #open: () => Promise<T>
  #value: Promise<T> | undefined
  #closing: Promise<unknown> = Promise.resolve()

  constructor(open: () => Promise<T>) {
    this.#open = open
  }

  get started(): boolean {
    return this.#value !== undefined
  }

  get(): Promise<T> {
    if (this.#value) return this.#value
    const value = this.#closing.then(this.#open)
    this.#value = value
    value.catch(() => {
      if (this.#value === value) this.#value = undefined
    })
    return value
  }

  async close(): Promise<void> {
    const closed = this.#value?.catch(() => undefined).then((value) => value?.close())
    this.#value = undefined
    if (closed) this.#closing = closed.catch(() => {})
    await (closed ?? this.#closing)
  }
}
