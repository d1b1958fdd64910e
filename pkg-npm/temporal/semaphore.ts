/** Lets a limited number of tasks run at once. The others wait, and start in the order that they came. */
export class Semaphore {
  #free: number
  readonly #waiting = new Set<() => void>()

  constructor(size: number) {
    this.#free = size
  }

  /** If the signal aborts while it waits, the task is called at once. It must then end without doing its work. */
  async use<T>(signal: AbortSignal | undefined, task: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--
    else if (!(await this.#wait(signal))) return task()
    try {
      return await task()
    } finally {
      const [next] = this.#waiting
      if (next) next()
      else this.#free++
    }
  }

  /** Resolves to true when its turn has come, or to false on an abort. */
  #wait(signal: AbortSignal | undefined): Promise<boolean> {
    return new Promise((resolve) => {
      if (signal?.aborted) return resolve(false)
      const end = (hasTurn: boolean): void => {
        this.#waiting.delete(enter)
        signal?.removeEventListener('abort', giveUp)
        resolve(hasTurn)
      }
      const [enter, giveUp] = [(): void => end(true), (): void => end(false)]
      this.#waiting.add(enter)
      signal?.addEventListener('abort', giveUp)
    })
  }
}
