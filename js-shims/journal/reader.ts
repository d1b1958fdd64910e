// Reading a journal on disk as a stream. It holds one line at a time, and where each line starts.

import { closeSync, fstatSync, openSync, readSync } from 'node:fs'
import { ifExists } from '../fs/files.js'
import { JOURNAL_FORMAT } from '../generated/constants.js'
import { checksumOf } from './checksum.js'
import { isFormat1Record } from './format-1.js'
import type { Numbered, Records, StartRecord } from './records.js'

const NEWLINE = 10
const CHUNK_BYTES = 1 << 20

/** The journal is not damaged, and a later release can read it. */
export class NewerFormatError extends Error {}

export function refuseNewer(place: string, format: unknown): void {
  if (typeof format !== 'number' || format <= JOURNAL_FORMAT) return
  throw new NewerFormatError(
    `${place} has format ${format}, and this loop-sdk reads up to ${JOURNAL_FORMAT}. Upgrade loop-sdk.`,
  )
}

function parseJson(line: string | Buffer): (Numbered & { crc?: string }) | undefined {
  try {
    return JSON.parse(line.toString())
  } catch {
    return undefined
  }
}

/** Undefined if the line is damaged. Only in format 1 may it lack a checksum. */
export function parseLine(line: string | Buffer, format: number): Numbered | undefined {
  const checksum = checksumOf(line)
  const record = checksum === 'wrong' ? undefined : parseJson(line)
  if (checksum === 'absent') return format === 1 && isFormat1Record(record) ? record : undefined
  delete record?.crc
  return record
}

export class JournalReader implements Records {
  readonly #path: string
  #descriptor: number | undefined
  /** Where each whole line starts, and then where the last one ends. The first reading to the end finds them. */
  #offsets: number[] | undefined
  #firstSeq = 1

  /** Without a `descriptor` it opens the file for each reading. A missing file has no records. */
  constructor(path: string, descriptor?: number) {
    this.#path = path
    this.#descriptor = descriptor
  }

  /** The bytes that the whole records take. */
  get length(): number {
    return this.#offsets?.at(-1) ?? 0
  }

  /** Keeps the file open, so that it can be read even if a step deletes it. It gives the function that closes it. */
  keepOpen(): () => void {
    const descriptor = ifExists(() => openSync(this.#path, 'r'))
    this.#descriptor = descriptor
    return () => {
      if (this.#descriptor !== undefined) closeSync(this.#descriptor)
      this.#descriptor = undefined
    }
  }

  *[Symbol.iterator](): Iterator<Numbered> {
    for (const [record] of this.lines()) yield record
  }

  /**
   * Each record with its line, whose bytes are overwritten by the next. What a crash tore at the end is dropped, and
   * any other damage throws. A later reading gives the same records as the first, even if the file has grown.
   */
  *lines(): Generator<[Numbered, Buffer]> {
    const descriptor = this.#descriptor ?? ifExists(() => openSync(this.#path, 'r'))
    if (descriptor === undefined) return
    const isOwn = descriptor !== this.#descriptor
    try {
      const offsets = [0]
      let [format, isTorn, next] = [1, false, undefined as number | undefined]
      for (const [line, isEnded] of linesOf(descriptor, this.#offsets?.at(-1) ?? fstatSync(descriptor).size)) {
        const number = offsets.length
        if (!isEnded) {
          // A whole record that goes on is no torn write: its line break was changed.
          const goesOn = line.at(-1) !== 0 && checksumOf(line.subarray(0, -1)) === 'right'
          if (goesOn || line.includes('}\r')) throw damaged(this.#path, number)
          break
        }
        const record = parseLine(line, format)
        refuseIfStartsNewer(this.#path, number, record ?? parseJson(line))
        if (!record) {
          // A power cut can leave zeros in the last lines. Format 1 cannot tell a torn line from a changed one.
          isTorn = line.includes(0) || (format === 1 && number > 1 && checksumOf(line) === 'absent') || isTorn
          if (isTorn) continue
          throw damaged(this.#path, number)
        }
        // A checkpoint's journal goes on from the numbers in its document.
        const isInOrder =
          number === 1 ? record.seq === 1 || 'generation' in record : record.seq === (next ?? record.seq)
        if (isTorn || !isInOrder) throw damaged(this.#path, number)
        if (record.type === 'start') format = record.format
        next = record.seq === undefined ? undefined : record.seq + 1
        this.#firstSeq = record.seq - number + 1
        offsets.push((offsets.at(-1) as number) + line.length + 1)
        yield [record, line]
      }
      this.#offsets ??= offsets
    } finally {
      if (isOwn) closeSync(descriptor)
    }
  }

  /** One of the records that a reading has given. */
  get(seq: number): Numbered | undefined {
    const at = seq - this.#firstSeq
    const [start, end] = [this.#offsets?.[at], this.#offsets?.[at + 1]]
    if (start === undefined || end === undefined) return undefined
    const descriptor = this.#descriptor ?? openSync(this.#path, 'r')
    try {
      const record = parseLine(read(descriptor, start, end - start - 1), 1)
      if (record?.seq !== seq) throw damaged(this.#path, at + 1)
      return record
    } finally {
      if (descriptor !== this.#descriptor) closeSync(descriptor)
    }
  }
}

function damaged(path: string, line: number): Error {
  return new Error(`${path}:${line}: the journal is damaged here, and cannot be resumed`)
}

function refuseIfStartsNewer(path: string, line: number, record: Numbered | undefined): void {
  if (record?.type === 'start') refuseNewer(`${path}:${line}`, record.format)
}

function read(descriptor: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length)
  return bytes.subarray(0, readSync(descriptor, bytes, 0, length, position))
}

/** The lines in the first `size` bytes, each with whether a line break ends it. */
function* linesOf(descriptor: number, size: number): Generator<[Buffer, boolean]> {
  let buffer = Buffer.allocUnsafe(Math.min(size, CHUNK_BYTES))
  let [position, held] = [0, 0]
  while (position < size) {
    if (held === buffer.length) buffer = Buffer.concat([buffer], held * 2)
    const count = readSync(descriptor, buffer, held, Math.min(buffer.length - held, size - position), position)
    if (count === 0) break
    position += count
    const bytes = buffer.subarray(0, held + count)
    let start = 0
    for (let end = bytes.indexOf(NEWLINE, held); end >= 0; end = bytes.indexOf(NEWLINE, start)) {
      yield [bytes.subarray(start, end), true]
      start = end + 1
    }
    held = bytes.copy(buffer, 0, start)
  }
  if (held > 0) yield [buffer.subarray(0, held), false]
}

/** The first record, and the last one if it is whole, without reading what lies between. */
export function readEnds(file: string): { first?: Numbered<StartRecord>; last?: Numbered } {
  const descriptor = openSync(file, 'r')
  try {
    const { size } = fstatSync(descriptor)
    for (let length = Math.min(size, 4096); ; length = Math.min(size, length * 8)) {
      const [head, tail] = [read(descriptor, 0, length), read(descriptor, size - length, length)]
      const [firstEnd, lastStart] = [head.indexOf(NEWLINE), tail.lastIndexOf(NEWLINE, -2) + 1]
      if (length < size && (firstEnd < 0 || lastStart === 0)) continue
      if (firstEnd < 0) return {}
      const line = head.subarray(0, firstEnd)
      const first = parseLine(line, 1)
      refuseIfStartsNewer(file, 1, first ?? parseJson(line))
      if (first?.type !== 'start') return {}
      return {
        first,
        last: tail.at(-1) === NEWLINE ? parseLine(tail.subarray(lastStart, -1), first.format) : undefined,
      }
    }
  } finally {
    closeSync(descriptor)
  }
}
