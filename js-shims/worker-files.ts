// What any worker's driver needs of the file system.

import { lstatSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { resolve } from 'node:path'
import { atExit } from './at-exit.js'
import type { WorkerHost } from './worker-host.js'

/** The absolute directory for a workdir as written. Throws if there is no such directory. */
export function workerDirectory(workdir: string | null, host: WorkerHost): string {
  if (workdir === null) return host.scratch()
  if (workdir.trim() === '') throw new Error('the workdir is empty text')
  const path = resolve(
    host.cwd,
    workdir.replace(/^~(?=\/|$)/, () => homedir()),
  )
  const found = statSync(path, { throwIfNoEntry: false })
  if (!found?.isDirectory()) throw new Error(`the workdir ${path} ${found ? 'is not a directory' : 'does not exist'}`)
  return path
}

/** Null if nothing is there. Throws for a link to nowhere. */
export function realPath(path: string): string | null {
  return lstatSync(path, { throwIfNoEntry: false }) ? realpathSync.native(path) : null
}

/** Writes a new file that only its owner can read. Returns the function that removes it, as an exit also does. */
export function writeSecret(path: string, text: string): () => void {
  const remove = (): void => rmSync(path, { force: true })
  writeFileSync(path, text, { mode: 0o600, flag: 'wx' })
  const release = atExit(remove)
  return () => {
    remove()
    release()
  }
}
