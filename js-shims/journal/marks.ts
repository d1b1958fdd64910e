// Outputs and vars are saved exactly. A record that holds a secret lists it under `secrets`, so that whoever reads the
// journal can mask it without the environment that the run had. A secret that no record holds is never written.

import { Secrets } from '../secrets/secrets.js'
import { revive } from './codec.js'
import type { Numbered } from './records.js'

/** Searching the whole journal again is cheap this many times. After that it waits until the journal has doubled. */
const FREE_SEARCHES = 4

/** Adds to `secrets` those that the records mark, and those among their vars. */
export function secretsIn(records: readonly Numbered[], secrets = new Secrets()): Secrets {
  for (const record of records) {
    if (record.type === 'start') {
      for (const [name, json] of Object.entries(record.vars ?? {})) secrets.learn(name, revive(json))
    }
    if (!Array.isArray(record.secrets)) continue
    for (const secret of record.secrets) if (typeof secret === 'string') secrets.add(secret)
  }
  return secrets
}

export class Marks {
  readonly #secrets: Secrets
  readonly #written: () => readonly Numbered[]
  readonly #marked: Set<string>
  #pending: string[] = []
  #chars = 0
  /** How things stood when all that is written had last been searched. */
  #searched: { count: number; chars: number; times: number }

  constructor(secrets: Secrets, past: readonly Numbered[], written: () => readonly Numbered[]) {
    this.#secrets = secretsIn(past, secrets)
    this.#written = written
    this.#marked = new Set(past.flatMap((record) => record.secrets ?? []))
    this.#searched = { count: secrets.count, chars: 0, times: 0 }
  }

  /** Notes JSON that the journal holds, or will with the next record. */
  note(json: string): void {
    for (const secret of this.#secrets.foundInJson(json)) {
      if (!this.#marked.has(secret)) this.#pending.push(secret)
      this.#marked.add(secret)
    }
  }

  /** The member to add to a record's own, as JSON that starts with a comma. Most records need none. */
  memberFor(members: string): string {
    this.#searchAgain(members.startsWith('"type":"stop"'))
    this.note(members)
    this.#chars += members.length
    return this.#pending.length > 0 ? `,"secrets":${JSON.stringify(this.#pending.splice(0))}` : ''
  }

  /** An output may turn out to be a secret only when a later step is given it as `API_TOKEN`. */
  #searchAgain(isLast: boolean): void {
    const { count } = this.#secrets
    const { chars, times } = this.#searched
    if (count === this.#searched.count || !(isLast || times < FREE_SEARCHES || this.#chars > chars * 2)) return
    this.#searched = { count, chars: this.#chars, times: times + 1 }
    for (const record of this.#written()) this.note(JSON.stringify(record))
  }
}
