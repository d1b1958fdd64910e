// Temporal limits the size of a payload. A large one goes in a folder that the workers share, and the history gets its hash.

import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, utimesSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { cannotWrite, ifExists, replaceFile } from '../../js-shims/fs/files.js'

const INLINE_BYTES = 16_000
const MARK = 'loop-sdk-stored'

export interface Payload {
  metadata?: Record<string, Uint8Array> | null
  data?: Uint8Array | null
}

/** A Temporal payload codec. */
export class PayloadStore {
  readonly #folder: string

  constructor(folder: string | undefined) {
    this.#folder = resolve(folder || process.env.LOOP_SDK_STORE || join(homedir(), '.loopdeloop', 'store'))
  }

  async encode(payloads: Payload[]): Promise<Payload[]> {
    return payloads.map((payload) => {
      const { metadata, data } = payload
      if (!data || data.length <= INLINE_BYTES) return payload
      const hash = hashOf(data)
      const [file, now] = [join(this.#folder, hash), new Date()]
      try {
        mkdirSync(this.#folder, { recursive: true, mode: 0o700 })
        // Users clear the folder by age, so a file that is needed again must look new.
        if (existsSync(file)) utimesSync(file, now, now)
        else replaceFile(file, data, { mode: 0o660 })
      } catch (error) {
        throw cannotWrite(file, error)
      }
      return { metadata: { ...metadata, [MARK]: Buffer.from('sha256') }, data: Buffer.from(hash) }
    })
  }

  async decode(payloads: Payload[]): Promise<Payload[]> {
    return payloads.map((payload) => {
      const { [MARK]: mark, ...metadata } = payload.metadata ?? {}
      if (!mark) return payload
      const hash = Buffer.from(payload.data ?? []).toString()
      const data = /^[0-9a-f]{64}$/.test(hash) ? ifExists(() => readFileSync(join(this.#folder, hash))) : undefined
      if (data && hashOf(data) === hash) return { metadata, data }
      throw new Error(
        `${this.#folder} lacks the value ${hash}. Give every worker and client the same folder, with --store`,
      )
    })
  }
}

function hashOf(data: Uint8Array): string {
  return createHash('sha256').update(data).digest('hex')
}
