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
import { cannotWrite, ifExists, syncDirectory } from '../fs/files.js'
import { JOURNAL_FORMAT } from '../generated/constants.js'
import { isRecord, type Numbered, type StartRecord } from './records.js'

const NEWLINE = 10

export function refuseNewer(file: string, format: unknown): void {
  if (typeof format !== 'number') throw new Error(`${file} is damaged: its format is not a number`)
  if (format <= JOURNAL_FORMAT) return
  throw new Error(`${file} has format ${format}, and this loop-sdk reads up to ${JOURNAL_FORMAT}. Upgrade loop-sdk.`)
}

function parse(line: string): Numbered | undefined {
  try {
    const record = JSON.parse(line)
    return isRecord(record) ? record : undefined
  } catch {
    return undefined
  }
}

/** The whole records, and the bytes that they take. What a crash tore at the end is dropped. */
export function readJournal(file: string, bytes = readFileSync(file)): { records: Numbered[]; length: number } {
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
  #hasRecords: boolean

  /** Opens a journal, and cuts it to the first `length` bytes. */
  constructor(path: string, length: number) {
    this.#path = path
    this.#hasRecords = length > 0
    this.#descriptor = openSync(path, 'a+', 0o600)
    ftruncateSync(this.#descriptor, length)
  }

  append(line: string, durable: boolean): void {
    if (this.#failure) throw this.#failure
    try {
      writeFileSync(this.#descriptor, `${line}\n`)
      this.#hasRecords = true
      if (durable) this.#sync()
    } catch (error) {
      this.#failure = cannotWrite(this.#path, error, this.#hasRecords ? '. The run can be resumed.' : '')
      throw this.#failure
    }
  }

  read(): Numbered[] {
    const bytes = Buffer.alloc(fstatSync(this.#descriptor).size)
    return readJournal(this.#path, bytes.subarray(0, readSync(this.#descriptor, bytes, 0, bytes.length, 0))).records
  }

  close(): void {
    this.#failure = new Error(`${this.#path} is closed, as its run has ended`)
    closeSync(this.#descriptor)
  }

  #sync(): void {
    fdatasyncSync(this.#descriptor)
    if (!this.#listed) ifExists(() => syncDirectory(dirname(this.#path)))
    this.#listed = true
  }
}
