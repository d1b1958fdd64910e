// Access tokens. Only their hashes are stored.

import { createHash, randomBytes } from 'node:crypto'
import { type Database, isoTime } from './database.js'

/** `lastUsedAt` is updated at most this often, so that not every request writes to the disk. */
const USE_PRECISION_MS = 10_000

export interface TokenInfo {
  id: string
  label: string
  createdAt: string
  lastUsedAt: string | null
  revokedAt: string | null
}

interface TokenRow {
  id: string
  label: string
  hash: string
  createdAt: number
  lastUsedAt: number | null
  revokedAt: number | null
}

export const newId = (): string => randomBytes(6).toString('hex')
export const newSecret = (): string => `lsk_${randomBytes(32).toString('base64url')}`
/** A fast hash is enough for 256 random bits. Comparing hashes, not secrets, also leaks nothing through timing. */
export const hashOf = (secret: string): string => createHash('sha256').update(secret).digest('hex')

export class Tokens {
  readonly #database: Database

  constructor(database: Database) {
    this.#database = database
  }

  create(label: string): { id: string; token: string } {
    const [id, token] = [newId(), newSecret()]
    this.#database.save('tokens', { id, label, hash: hashOf(token), createdAt: Date.now() })
    return { id, token }
  }

  list(): TokenInfo[] {
    const time = (ms: number | null): string | null => (ms === null ? null : isoTime(ms))
    return this.#database.all<TokenRow>('SELECT * FROM tokens ORDER BY createdAt').map((row) => ({
      id: row.id,
      label: row.label,
      createdAt: isoTime(row.createdAt),
      lastUsedAt: time(row.lastUsedAt),
      revokedAt: time(row.revokedAt),
    }))
  }

  /** False if there is no such token. */
  revoke(id: string): boolean {
    return this.#database.run('UPDATE tokens SET revokedAt = coalesce(revokedAt, ?) WHERE id = ?', Date.now(), id) > 0
  }

  accepts(token: string): boolean {
    const row = this.#database.get<TokenRow>('SELECT * FROM tokens WHERE hash = ? AND revokedAt IS NULL', hashOf(token))
    if (row && Date.now() - (row.lastUsedAt ?? 0) > USE_PRECISION_MS) {
      this.#database.run('UPDATE tokens SET lastUsedAt = ? WHERE id = ?', Date.now(), row.id)
    }
    return row !== undefined
  }
}
