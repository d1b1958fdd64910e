import { lstatSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { hasCode } from './files.js'

/** A run's private directory, where workers with no workdir work. It is kept if they leave anything in it. */
export class Scratch {
  #path: string | undefined
  #users = 0
  onChange: ((path: string | undefined) => void) | undefined

  /** Creates the directory if need be. */
  use(): string {
    if (!this.#path) {
      this.#path = mkdtempSync(join(tmpdir(), 'loop-sdk-'))
      this.onChange?.(this.#path)
    }
    return this.#path
  }

  /** Goes on in the directory of an earlier attempt, if that is still there and still ours. */
  adopt(path: string | undefined): void {
    if (path && isOurs(path)) this.#path = path
  }

  get used(): boolean {
    try {
      return this.#path !== undefined && readdirSync(this.#path).length > 0
    } catch (error) {
      return !hasCode(error, 'ENOENT')
    }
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
      if (--this.#users === 0) {
        this.onChange = undefined
        this.removeIfEmpty()
      }
    }
  }

  removeIfEmpty(): void {
    if (!this.#path || this.used) return
    rmSync(this.#path, { recursive: true, force: true })
    this.#path = undefined
    this.onChange?.(undefined)
  }
}

/** Whether a recorded path is a scratch directory of this user's. The temp directory is everyone's. */
export function isOurs(path: string): boolean {
  const stat = lstatSync(path, { throwIfNoEntry: false })
  return (
    basename(path).startsWith('loop-sdk-') && !!stat?.isDirectory() && stat.uid === (process.getuid?.() ?? stat.uid)
  )
}
