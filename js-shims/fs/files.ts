import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { errorMessage } from '../util/values.js'

/** Unique enough to name a file among those of other processes and calls. */
export function randomName(): string {
  return Math.random().toString(36).slice(2, 8).padEnd(6, '0')
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException | undefined)?.code ?? '')
}

export function cannotWrite(path: string, cause: unknown, advice = ''): Error {
  const reason = hasCode(cause, 'ENOSPC', 'EDQUOT') ? 'the disk is full' : errorMessage(cause)
  const { code } = cause as NodeJS.ErrnoException
  return Object.assign(new Error(`cannot write to ${path}: ${reason}${advice}`, { cause }), { code })
}

/** What `read` gives, or undefined if the file is not there. */
export function ifExists<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined
    throw error
  }
}

/** Makes a folder that only this user can read, and that git ignores. */
export function privateFolder(path: string): void {
  mkdirSync(dirname(path), { recursive: true })
  mkdirSync(path, { recursive: true, mode: 0o700 })
  const ignore = join(path, '.gitignore')
  if (!statSync(ignore, { throwIfNoEntry: false })?.size) writeFileSync(ignore, '*\n')
}

/** Makes a directory's new entries survive a power cut. Windows cannot open a directory, and needs no such call. */
export function syncDirectory(path: string): void {
  if (process.platform === 'win32') return
  const descriptor = openSync(path, 'r')
  try {
    fsyncSync(descriptor)
  } finally {
    closeSync(descriptor)
  }
}

/** Replaces a file, by default one that only its owner can read, so that a reader or a crash finds the old text or the new. */
export function replaceFile(
  path: string,
  text: string | Uint8Array,
  { durable = true, mode = 0o600, draft = `${path}.${randomName()}.tmp` } = {},
): void {
  try {
    writeFileSync(draft, text, { mode, flush: durable })
    renameSync(draft, path)
  } catch (error) {
    rmSync(draft, { force: true })
    throw error
  }
  if (durable) syncDirectory(dirname(path))
}

/** Throws now, before anything is paid for, if the file could not be written later. */
export function checkNewFile(file: string): void {
  if (existsSync(file)) throw new Error(`${file} already exists. To write it again, delete it first`)
  try {
    accessSync(dirname(file), constants.W_OK)
  } catch (error) {
    throw cannotWrite(file, error)
  }
}
