// A worker's name, and the processes that it has started. A worker that restarts in the same directory gets the same
// name, so the tasks that need its files find it again.

import { createHash } from 'node:crypto'
import { readdirSync, readFileSync, rmSync } from 'node:fs'
import { homedir, hostname } from 'node:os'
import { join } from 'node:path'
import { ifExists, replaceFile } from '../../js-shims/fs/files.js'
import { endChildren } from '../../js-shims/journal/attach.js'
import type { ChildRecord } from '../../js-shims/journal/records.js'
import { identify, isRunning, type ProcessId } from '../../js-shims/process/identity.js'
import { LockedDirectory } from '../../js-shims/process/lock.js'

const slotsFolder = (): string => join(homedir(), '.loopdeloop', 'workers', hostname())

export class WorkerSlot {
  readonly name: string
  readonly #folder = slotsFolder()
  readonly #lock: LockedDirectory
  readonly #owner = identify(process.pid)

  private constructor(name: string, lock: LockedDirectory) {
    this.name = name
    this.#lock = lock
  }

  /** Takes the first slot of this queue and directory that no running worker has. */
  static async take(queue: string): Promise<WorkerSlot> {
    const place = createHash('sha256').update(`${queue} ${process.cwd()}`).digest('hex').slice(0, 8)
    for (let number = 1; ; number++) {
      const lock = new LockedDirectory(join(slotsFolder(), `${place}-${number}`))
      if ((await lock.lock()) === undefined) return new WorkerSlot(`${queue}@${hostname()}-${place}-${number}`, lock)
    }
  }

  /** Notes a process on disk, so that it can be ended if this worker dies. Call the returned function when it has ended. */
  remember(child: ChildRecord): () => void {
    const file = join(this.#folder, `${child.mark}.json`)
    replaceFile(file, JSON.stringify({ ...child, owner: this.#owner }), { durable: false })
    return () => rmSync(file, { force: true })
  }

  /** Ends the processes that dead workers on this machine left running. They would race the steps that replace them. */
  async endOrphans(): Promise<void> {
    for (const name of (ifExists(() => readdirSync(this.#folder)) ?? []).filter((it) => it.endsWith('.json'))) {
      const file = join(this.#folder, name)
      // A power cut can leave an empty file. Its process is gone too.
      const child: Partial<ChildRecord & { owner: ProcessId }> = JSON.parse(
        ifExists(() => readFileSync(file, 'utf8')) || '{}',
      )
      if (child.owner && isRunning(child.owner)) continue
      if (child.owner) await endChildren([child as ChildRecord])
      rmSync(file, { force: true })
    }
  }

  release(): void {
    this.#lock.unlock()
  }
}
