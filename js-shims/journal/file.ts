// A journal on disk: one JSON record a line, only ever appended to.

import {
  closeSync,
  fdatasyncSync,
  fstatSync,
  ftruncateSync,
  openSync,
  readFileSync,
  readSync,
  writeFileSync,
} from 'node:fs'
import { dirname } from 'node:path'
import { syncDirectory } from '../files.js'
import { JOURNAL_FORMAT } from '../generated/constants.js'
import { errorMessage } from '../values.js'
import type { Numbered, StartRecord } from './records.js'

const NEWLINE = 10

export function refuseNewer(file: string, format: unknown): void {
  if (typeof format === 'number' && format <= JOURNAL_FORMAT) return
  throw new Error(`${file} has format ${format}, and this loop-sdk reads up to ${JOURNAL_FORMAT}. Upgrade loop-sdk.`)
}

function parse(line: string): Numbered | undefined {
  try {
    const record = JSON.parse(line)
    return typeof record?.type === 'string' && (record.type === 'start' || record.seq > 0) ? record : undefined
  } catch {
    return undefined
  }
}

/** The whole records, and the bytes that they take. What a crash tore at the end is dropped. */
export function readJournal(file: string): { records: Numbered[]; length: number } {
  const bytes = readFileSync(file)
  const records: Numbered[] = []
  let [length, damaged] = [0, false]
  for (let start = 0, end = bytes.indexOf(NEWLINE); end >= 0; start = end + 1, end = bytes.indexOf(NEWLINE, start)) {
    const record = parse(bytes.toString('utf8', start, end))
    if (!record) {
      damaged = true
      continue
    }
    if (record.type === 'start') refuseNewer(file, record.format)
    if (damaged) throw new Error(`${file}:${records.length + 1}: the journal is damaged here, and cannot be resumed`)
    records.push(record)
    length = end + 1
  }
  return { records, length }
}

/** The first record, and the last one if it is whole, without reading what lies between. */
export function readEnds(file: string): { first?: StartRecord; last?: Numbered } {
  const descriptor = openSync(file, 'r')
  try {
    const { size } = fstatSync(descriptor)
    const lines = (length: number, position: number): string[] => {
      const bytes = Buffer.alloc(length)
      return bytes.toString('utf8', 0, readSync(descriptor, bytes, 0, length, position)).split('\n')
    }
    for (let length = Math.min(size, 4096); ; length = Math.min(size, length * 8)) {
      const [head, tail] = [lines(length, 0), lines(length, size - length)]
      if (length < size && (head.length < 2 || tail.length < 3)) continue
      const first = parse(head[0] ?? '')
      if (first?.type !== 'start') return {}
      refuseNewer(file, first.format)
      return { first, last: tail.at(-1) === '' ? parse(tail.at(-2) ?? '') : undefined }
    }
  } finally {
    closeSync(descriptor)
  }
}

export class JournalFile {
  readonly #path: string
  readonly #descriptor: number
  /** After a failed write the file may end in half a line, so nothing more may follow. */
  #failure: Error | undefined
  #listed = false

  /** Opens a journal, and cuts it to the first `length` bytes. */
  constructor(path: string, length: number) {
    this.#path = path
    this.#descriptor = openSync(path, 'a', 0o600)
    ftruncateSync(this.#descriptor, length)
  }

  append(line: string, durable: boolean): void {
    if (this.#failure) throw this.#failure
    try {
      writeFileSync(this.#descriptor, `${line}\n`)
      if (durable) this.#sync()
    } catch (error) {
      const reason = (error as NodeJS.ErrnoException).code === 'ENOSPC' ? 'the disk is full' : errorMessage(error)
      this.#failure = new Error(`cannot write to ${this.#path}: ${reason}. The run can be resumed.`, { cause: error })
      throw this.#failure
    }
  }

  close(): void {
    this.#failure = new Error(`${this.#path} is closed, as its run has ended`)
    closeSync(this.#descriptor)
  }

  #sync(): void {
    fdatasyncSync(this.#descriptor)
    if (!this.#listed) syncDirectory(dirname(this.#path))
    this.#listed = true
  }
}
