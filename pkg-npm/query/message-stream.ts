// From claude's messages to the caller's: drafts in place of pieces, the files that calls change, and approvals.

import { Approvals, type Decision } from './approvals.js'
import { Changes } from './changes.js'
import { Drafts } from './drafts.js'
import type { AgentEvent, ApprovalRequest, LooperMessage } from './messages.js'
import type { QueryOptions } from './options.js'
import { Outbox } from './outbox.js'

export type Decided = (request: ApprovalRequest & Pick<AgentEvent, 'type'>, decision: Decision) => void

export class MessageStream {
  readonly outbox = new Outbox()
  readonly changes: Changes
  readonly approvals: Approvals
  /** The caller's message that claude is working on. */
  index = 0
  readonly #drafts: Drafts | undefined
  readonly #decided: Decided
  #hasInit = false

  constructor(cwd: string, { canUseTool, includePartialToolInput }: QueryOptions, decided: Decided) {
    this.changes = new Changes(cwd)
    this.approvals = new Approvals(canUseTool)
    this.#drafts = includePartialToolInput ? undefined : new Drafts((event) => this.emit(event))
    this.#decided = decided
  }

  emit(event: AgentEvent): void {
    this.outbox.put({ type: 'event', event })
  }

  pass(message: LooperMessage): void {
    if (this.#drafts && message.type === 'event' && message.event.type === 'tool_input_delta') {
      this.#drafts.push(message.event)
      return
    }
    this.#drafts?.flush()
    // Each process says `init`, and the caller has one session.
    if (message.type === 'system' && message.subtype === 'init') {
      const { session_id, model } = message
      this.outbox.put(this.#hasInit ? { type: 'system', subtype: 'turn_started', session_id, model } : message)
      this.#hasInit = true
    } else this.outbox.put(message)
    if (message.type === 'event') this.#follow(message.event)
  }

  /** The process has gone. */
  end(): void {
    this.#drafts?.flush()
    this.approvals.withdraw()
  }

  #follow(event: AgentEvent): void {
    if ('request_id' in event) {
      void this.approvals.decide(event).then((decision) => decision && this.#decided(event, decision))
    }
    const modification = event.type === 'tool_result' && this.changes.finish(event.id, event.isError, this.index)
    if (modification) this.emit({ type: 'file_modification', id: event.id, modification })
  }
}
