import { mkdirSync, readdirSync, rmdirSync, rmSync, unlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { cannotWrite, hasCode, ifExists, randomName } from '../fs/files.js'
import { identify, isRunning, type ProcessId } from './identity.js'

const LOCK = /^lock-(\d+)-(\d+)-/
const LOCK_TRIES = 8

/** A directory that one process at a time can own. A crash does not leave it locked. */
export class LockedDirectory {
  readonly path: string
  #lock: string | undefined

  constructor(path: string) {
    this.path = path
  }

  /** The pid of a living process, other than this object's, that holds the lock. */
  owner(): number | undefined {
    return this.#otherLocks().find(isRunning)?.pid
  }

  /**
   * Takes the lock, or gives the pid that has it. Each contender leaves a file named for its process and then looks
   * for a living rival, so at most one wins, and what a crash leaves counts for nothing. Two that meet both back off.
   */
  tryLock(): number | undefined {
    const { pid, started } = identify(process.pid)
    this.#lock = `lock-${pid}-${started}-${randomName()}`
    this.create(this.#lock, (path) => writeFileSync(path, '', { flag: 'wx' }))
    const rival = this.owner()
    if (rival === undefined) return undefined
    this.#release()
    return rival
  }

  /** As `tryLock`, but tries again for a moment, in case the rival was only another contender. */
  async lock(): Promise<number | undefined> {
    for (let tries = 1; ; tries++) {
      const rival = this.tryLock()
      if (rival === undefined || tries === LOCK_TRIES || rival === process.pid) return rival
      await new Promise((resolve) => setTimeout(resolve, 10 + Math.random() * 40))
    }
  }

  /** Also clears the locks that crashes left, and removes the directory if nothing else is in it. */
  unlock(): void {
    if (!this.#lock) return
    for (const lock of this.#otherLocks()) if (!isRunning(lock)) rmSync(join(this.path, lock.name), { force: true })
    this.#release()
    try {
      rmdirSync(this.path)
    } catch (error) {
      if (!hasCode(error, 'ENOTEMPTY', 'EEXIST', 'ENOENT')) throw error
    }
  }

  protected list(): string[] {
    return ifExists(() => readdirSync(this.path)) ?? []
  }

  #otherLocks(): (ProcessId & { name: string })[] {
    return this.list().flatMap((name) => {
      const [, pid, started = 0] = (LOCK.exec(name) ?? []).map(Number)
      return pid && name !== this.#lock ? [{ name, pid, started }] : []
    })
  }

  /** An owner that is leaving may remove the directory at any moment. */
  protected create(name: string, write: (path: string) => void): void {
    for (let tries = 1; ; tries++) {
      try {
        mkdirSync(this.path, { recursive: true, mode: 0o700 })
        write(join(this.path, name))
        return
      } catch (error) {
        if (!hasCode(error, 'ENOENT') || tries === LOCK_TRIES) throw cannotWrite(this.path, error)
      }
    }
  }

  #release(): void {
    if (this.#lock) ifExists(() => unlinkSync(join(this.path, this.#lock ?? '')))
    this.#lock = undefined
  }
}
