// Appending to a journal on disk: one JSON record a line, each with its checksum.

import { closeSync, fdatasyncSync, ftruncateSync, openSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { cannotWrite, ifExists, syncDirectory } from '../fs/files.js'
import { withChecksum } from './checksum.js'
import { JournalReader } from './reader.js'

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

  /** Appends the JSON of some records with one write. */
  append(records: string[], durable: boolean): void {
    if (this.#failure) throw this.#failure
    try {
      writeFileSync(
        this.#descriptor,
        records.reduce((lines, json) => `${lines}${withChecksum(json)}\n`, ''),
      )
      this.#hasRecords = true
      if (durable) this.#sync()
    } catch (error) {
      this.#failure = cannotWrite(this.#path, error, this.#hasRecords ? '. The run can be resumed.' : '')
      throw this.#failure
    }
  }

  /** It works until the file is closed, even if a step has deleted it. */
  read(): JournalReader {
    return new JournalReader(this.#path, this.#descriptor)
  }

  /** Writes all its records to a new file. */
  copyTo(path: string): void {
    const copy = openSync(path, 'wx', 0o600)
    try {
      for (const [, line] of this.read().lines()) writeFileSync(copy, `${line}\n`)
    } finally {
      closeSync(copy)
    }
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
