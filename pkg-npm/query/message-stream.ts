// Turns the engine's messages into what the caller reads. On the way it joins the pieces of a tool's input into drafts,
// adds an event for each file that a tool changes, and passes requests for approval to `canUseTool`.

import { Approvals, type Decision } from './approvals.js'
import { Changes } from './changes.js'
import { Drafts } from './drafts.js'
import type { AgentEvent, ApprovalRequest, LooperMessage } from './messages.js'
import type { QueryOptions } from './options.js'
import { Outbox } from './outbox.js'

export type OnDecision = (request: ApprovalRequest & Pick<AgentEvent, 'type'>, decision: Decision) => void

export class MessageStream {
  readonly outbox = new Outbox()
  readonly changes: Changes
  readonly approvals: Approvals
  /** Which of the caller's messages claude is working on. */
  turnIndex = 0
  readonly #drafts: Drafts | undefined
  readonly #onDecision: OnDecision
  #hasInit = false

  constructor(cwd: string, { canUseTool, includePartialToolInput }: QueryOptions, onDecision: OnDecision) {
    this.changes = new Changes(cwd)
    this.approvals = new Approvals(canUseTool)
    this.#drafts = includePartialToolInput ? undefined : new Drafts((event) => this.emit(event))
    this.#onDecision = onDecision
  }

  emit(event: AgentEvent): void {
    this.outbox.put({ type: 'event', event })
  }

  push(message: LooperMessage): void {
    if (this.#drafts && message.type === 'event' && message.event.type === 'tool_input_delta') {
      this.#drafts.push(message.event)
      return
    }
    this.#drafts?.flush()
    // Every new process sends `init`, but the caller should see it only once.
    if (message.type === 'system' && message.subtype === 'init') {
      const { session_id, model } = message
      this.outbox.put(this.#hasInit ? { type: 'system', subtype: 'turn_started', session_id, model } : message)
      this.#hasInit = true
    } else this.outbox.put(message)
    if (message.type === 'event') this.#onEvent(message.event)
  }

  processEnded(): void {
    this.#drafts?.flush()
    this.approvals.withdraw()
  }

  #onEvent(event: AgentEvent): void {
    if ('request_id' in event) {
      void this.approvals.decide(event).then((decision) => decision && this.#onDecision(event, decision))
    }
    const modification = event.type === 'tool_result' && this.changes.finish(event.id, event.isError, this.turnIndex)
    if (modification) this.emit({ type: 'file_modification', id: event.id, modification })
  }
}
