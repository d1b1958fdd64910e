// What any worker's driver needs of the file system and the environment.

import { lstatSync, mkdtempSync, realpathSync, rmSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { atExit } from '../util/at-exit.js'
import type { WorkerHost } from '../workers/host.js'
import { resolveWorkdir } from './workdir.js'

/** The absolute directory for a workdir as written. Throws if there is no such directory. */
export function workerDirectory(workdir: string | null, host: WorkerHost): string {
  return workdir === null ? host.scratch() : existingDirectory(host.cwd, workdir)
}

export function existingDirectory(cwd: string, workdir: string): string {
  if (workdir.trim() === '') throw new Error('the workdir is empty text')
  const path = resolveWorkdir(cwd, workdir)
  const found = statSync(path, { throwIfNoEntry: false })
  if (!found?.isDirectory()) throw new Error(`the workdir ${path} ${found ? 'is not a directory' : 'does not exist'}`)
  return path
}

/** The variables that a worker inherits, with those that its caller adds. */
export function workerEnvironment(added?: Record<string, string | undefined>): Record<string, string | undefined> {
  return { ...process.env, ...added, LOOP_SDK_TOKEN: undefined }
}

/** The command that runs one of the package's own small programs. */
export function ownCommand(name: 'credential-helper' | 'mcp-bridge'): string[] {
  return [process.execPath, ...(process.versions.deno ? ['run', '-A'] : []), join(__dirname, `${name}.cjs`)]
}

/** Null if nothing is there. Throws for a link to nowhere. */
export function realPath(path: string): string | null {
  return lstatSync(path, { throwIfNoEntry: false }) ? realpathSync.native(path) : null
}

/** Calls `use` with a new directory that only this user can read, and removes it afterwards or at an exit. */
export async function withPrivateDirectory<T>(use: (path: string) => Promise<T>): Promise<T> {
  const path = mkdtempSync(resolve(tmpdir(), 'loop-sdk-worker-'))
  const remove = (): void => rmSync(path, { recursive: true, force: true })
  const release = atExit(remove)
  try {
    return await use(path)
  } finally {
    release()
    remove()
  }
}
