// Turning the pieces of a tool's input into drafts of its code so far.

import { CodeReader, writesCode } from './code.js'
import type { AgentEvent, EventOf } from './messages.js'

const DRAFT_EVERY_MS = 100

export class Drafts {
  readonly #emit: (event: AgentEvent) => void
  #current: { draft: EventOf<'tool_use'>; reader: CodeReader } | undefined
  #timer: NodeJS.Timeout | undefined

  constructor(emit: (event: AgentEvent) => void) {
    this.#emit = emit
  }

  push({ id, tool, partial_json }: EventOf<'tool_input_delta'>): void {
    if (!writesCode(tool)) return
    if (this.#current?.draft.id !== id) {
      this.flush()
      this.#current = { draft: { type: 'tool_use', id, tool, input: {}, partial: true }, reader: new CodeReader() }
    }
    const { input } = this.#current.draft
    for (const [field, code] of this.#current.reader.push(partial_json)) {
      input[field] = (input[field] ?? '') + code
      this.#timer ??= setTimeout(() => this.flush(), DRAFT_EVERY_MS)
    }
  }

  /** Gives the draft that is due, if one is. */
  flush(): void {
    const draft = this.#timer && this.#current?.draft
    clearTimeout(this.#timer)
    this.#timer = undefined
    if (draft) this.#emit({ ...draft, input: { ...draft.input } })
  }
}
