import type { LooperMessage } from './messages.js'

/** The messages that the caller has yet to read. */
export class Outbox {
  #incoming: (LooperMessage | { error: unknown })[] = []
  /** In reverse order, so that taking the next one is a `pop`. */
  #outgoing: (LooperMessage | { error: unknown })[] = []
  #readers: (() => void)[] = []

  /** An error is thrown to the reader after the messages that came before it. */
  put(item: LooperMessage | { error: unknown }): void {
    this.#incoming.push(item)
    this.wake()
  }

  /** Has waiting readers look again for a message, or for the end. */
  wake(): void {
    for (const reader of this.#readers.splice(0)) reader()
  }

  async next(isOver: () => boolean): Promise<IteratorResult<LooperMessage, undefined>> {
    for (;;) {
      if (this.#outgoing.length === 0) [this.#outgoing, this.#incoming] = [this.#incoming.reverse(), []]
      const item = this.#outgoing.pop()
      if (item && !('type' in item)) throw item.error
      if (item) return { value: item, done: false }
      if (isOver()) return { value: undefined, done: true }
      await new Promise<void>((resolve) => this.#readers.push(resolve))
    }
  }
}
