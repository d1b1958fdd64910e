// Outputs and vars are saved exactly. A record that holds a secret lists it under `secrets`, so that whoever reads the
// journal can mask it without the environment that the run had. A secret that no record holds is never written.

import { Secrets } from '../secrets/secrets.js'
import { revive } from './codec.js'
import type { JournalIndex } from './journal-index.js'
import type { Patch, SavedText } from './patch.js'

/** Searching the whole journal again is cheap this many times. After that it waits until the journal has doubled. */
const FREE_SEARCHES = 4

/** Adds to `secrets` those that the records mark, and those among their vars. */
export function secretsIn(past: JournalIndex, secrets = new Secrets()): Secrets {
  for (const vars of past.vars) for (const [name, json] of Object.entries(vars)) secrets.learn(name, revive(json))
  for (const secret of past.marks) secrets.add(secret)
  return secrets
}

/** Finds the secrets in what is written to a journal, and lists each in the next record. */
export class SecretMarks {
  readonly #secrets: Secrets
  readonly #written: () => Iterable<unknown>
  readonly #marked: Set<string>
  #pending: string[] = []
  #chars = 0
  /** How things stood when all that is written had last been searched. */
  #searched: { count: number; chars: number; times: number }

  /** `written` gives all that the journal holds, as values of JSON. */
  constructor(secrets: Secrets, past: JournalIndex, written: () => Iterable<unknown>) {
    this.#secrets = secretsIn(past, secrets)
    this.#written = written
    this.#marked = new Set(past.marks)
    this.#searched = { count: secrets.count, chars: 0, times: 0 }
  }

  /** Notes JSON that the journal holds, or will with the next record. */
  note(json: string): void {
    for (const secret of this.#secrets.foundInJson(json)) {
      if (!this.#marked.has(secret)) this.#pending.push(secret)
      this.#marked.add(secret)
    }
  }

  /** Notes a value that is saved as a patch. A secret may lie across either end of the part that is new. */
  notePatch({ text, isJson }: SavedText, { head, tail }: Patch): void {
    const margin = this.#secrets.longest
    const around = text.slice(Math.max(0, head - margin), text.length - tail + margin)
    this.note(isJson ? around : JSON.stringify(around))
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
    for (const json of this.#written()) this.note(JSON.stringify(json))
  }
}
