// While the model writes a `Write` or `Edit` call, this emits drafts: partial `tool_use` events with the code so far.

import { CodeReader, writesCode } from './code.js'
import type { AgentEvent, EventOf } from './messages.js'

const DRAFT_EVERY_MS = 100
/**
 * Each draft repeats all the code. Past this length, we emit one only when it has grown by a tenth, to keep that cheap.
 */
const LONG_DRAFT = 500_000

export class Drafts {
  readonly #emit: (event: AgentEvent) => void
  #current: { draft: EventOf<'tool_use'>; reader: CodeReader; length: number; emittedLength: number } | undefined
  #timer: NodeJS.Timeout | undefined

  constructor(emit: (event: AgentEvent) => void) {
    this.#emit = emit
  }

  push({ id, tool, partial_json }: EventOf<'tool_input_delta'>): void {
    if (!writesCode(tool)) return
    if (this.#current?.draft.id !== id) {
      this.flush()
      const draft = { type: 'tool_use', id, tool, input: {}, partial: true } as const
      this.#current = { draft, reader: new CodeReader(), length: 0, emittedLength: 0 }
    }
    const current = this.#current
    const { input } = current.draft
    for (const [field, code] of current.reader.push(partial_json)) {
      input[field] = (input[field] ?? '') + code
      current.length += code.length
      if (current.emittedLength > LONG_DRAFT && current.length < current.emittedLength * 1.1) continue
      this.#timer ??= setTimeout(() => this.flush(), DRAFT_EVERY_MS)
    }
  }

  /** Emits the draft now, if one is scheduled. */
  flush(): void {
    const due = this.#timer && this.#current
    clearTimeout(this.#timer)
    this.#timer = undefined
    if (!due) return
    due.emittedLength = due.length
    this.#emit({ ...due.draft, input: { ...due.draft.input } })
  }
}
