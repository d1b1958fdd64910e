// Turning the pieces of a tool's input into drafts of its code so far.

import { CodeReader, writesCode } from './code.js'
import type { AgentEvent, EventOf } from './messages.js'

const DRAFT_EVERY_MS = 100
/** Reading a draft costs its whole length, so one longer than this must also have grown by a tenth. */
const LONG_DRAFT = 500_000

export class Drafts {
  readonly #emit: (event: AgentEvent) => void
  #current: { draft: EventOf<'tool_use'>; reader: CodeReader; length: number; given: number } | undefined
  #timer: NodeJS.Timeout | undefined

  constructor(emit: (event: AgentEvent) => void) {
    this.#emit = emit
  }

  push({ id, tool, partial_json }: EventOf<'tool_input_delta'>): void {
    if (!writesCode(tool)) return
    if (this.#current?.draft.id !== id) {
      this.flush()
      const draft = { type: 'tool_use', id, tool, input: {}, partial: true } as const
      this.#current = { draft, reader: new CodeReader(), length: 0, given: 0 }
    }
    const current = this.#current
    const { input } = current.draft
    for (const [field, code] of current.reader.push(partial_json)) {
      input[field] = (input[field] ?? '') + code
      current.length += code.length
      if (current.given > LONG_DRAFT && current.length < current.given * 1.1) continue
      this.#timer ??= setTimeout(() => this.flush(), DRAFT_EVERY_MS)
    }
  }

  /** Gives the draft that is due, if one is. */
  flush(): void {
    const due = this.#timer && this.#current
    clearTimeout(this.#timer)
    this.#timer = undefined
    if (!due) return
    due.given = due.length
    this.#emit({ ...due.draft, input: { ...due.draft.input } })
  }
}
