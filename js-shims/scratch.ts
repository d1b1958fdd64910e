import { mkdtempSync, readdirSync, rmdirSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

/** A run's private directory, where workers with no workdir work. It is kept if they leave anything in it. */
export class Scratch {
  #path: string | undefined
  #users = 0

  /** Creates the directory if need be. */
  use(): string {
    this.#path ??= mkdtempSync(join(tmpdir(), 'loop-sdk-'))
    return this.#path
  }

  /** Where it is, if it exists. */
  get path(): string | undefined {
    return this.#path
  }

  /** Keeps the directory for as long as `work` goes on. */
  async hold<T>(work: () => Promise<T>): Promise<T> {
    this.#users++
    try {
      return await work()
    } finally {
      if (--this.#users === 0) this.#removeIfEmpty()
    }
  }

  #removeIfEmpty(): void {
    try {
      if (!this.#path || readdirSync(this.#path).length > 0) return
      rmdirSync(this.#path)
    } catch {
      // A worker removed it.
    }
    this.#path = undefined
  }
}
