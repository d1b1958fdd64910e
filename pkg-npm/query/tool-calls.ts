// Collects a query's events into one object for each tool call, as a UI needs them.

import { CODE_FIELDS, type CodeField, CodeReader, writesCode } from './code.js'
import type { AgentEvent, EventOf, FileModification, LooperMessage } from './messages.js'

export interface ToolCall {
  id: string
  tool: string
  input: Record<string, unknown>
  status: 'streaming' | 'running' | 'done' | 'failed'
  output: { stream: 'stdout' | 'stderr'; chunk: string }[]
  outputText: string
  result?: EventOf<'tool_result'>
  fileModification?: FileModification
}

type Change =
  | { kind: 'start' }
  | { kind: 'code'; field: CodeField; delta: string }
  | { kind: 'input_delta'; partialJson: string }
  | { kind: 'output'; stream: 'stdout' | 'stderr'; chunk: string }
  | { kind: 'result'; result: EventOf<'tool_result'> }
  | { kind: 'file'; modification: FileModification }

export type ToolUpdate = Change & { call: ToolCall }

export class ToolCalls {
  readonly #calls = new Map<string, ToolCall>()
  readonly #readers = new WeakMap<ToolCall, CodeReader>()

  get(id: string): ToolCall | undefined {
    return this.#calls.get(id)
  }

  /** Takes the next message, and gives the updates that it causes. */
  push(message: LooperMessage): ToolUpdate[] {
    if (message.type !== 'event' || !('id' in message.event)) return []
    const { event } = message
    const known = this.#calls.get(event.id)
    if (!known && !('tool' in event)) return []
    const tool = 'tool' in event ? event.tool : ''
    const call = known ?? { id: event.id, tool, input: {}, status: 'streaming', output: [], outputText: '' }
    this.#calls.set(call.id, call)
    const changes = this.#apply(call, event)
    return (known ? changes : [{ kind: 'start' } as const, ...changes]).map((change) => ({ ...change, call }))
  }

  #apply(call: ToolCall, event: AgentEvent): Change[] {
    switch (event.type) {
      case 'tool_input_delta': {
        const reader = this.#readers.get(call) ?? new CodeReader()
        this.#readers.set(call, reader)
        const pieces = writesCode(call.tool) ? reader.push(event.partial_json) : []
        for (const [field, delta] of pieces) call.input[field] = (call.input[field] ?? '') + delta
        const code = pieces.map(([field, delta]): Change => ({ kind: 'code', field, delta }))
        return [{ kind: 'input_delta', partialJson: event.partial_json }, ...code]
      }
      case 'tool_use': {
        const code = writesCode(call.tool) ? codeAdded(call.input, event.input) : []
        Object.assign(call, { input: { ...event.input }, status: event.partial ? 'streaming' : 'running' })
        return code
      }
      case 'bash_output': {
        const { stream, chunk } = event
        call.output.push({ stream, chunk })
        call.outputText += chunk
        return [{ kind: 'output', stream, chunk }]
      }
      case 'tool_result':
        Object.assign(call, { result: event, status: event.isError ? 'failed' : 'done' })
        return [{ kind: 'result', result: event }]
      case 'file_modification':
        call.fileModification = event.modification
        return [{ kind: 'file', modification: event.modification }]
      default:
        return []
    }
  }
}

/**
 * The code that `after` adds to `before`. If claude has altered the earlier part, there is none: a delta only appends.
 */
function codeAdded(before: ToolCall['input'], after: ToolCall['input']): Change[] {
  const fields = Object.keys(after).flatMap((key) => CODE_FIELDS.filter((field) => field === key))
  return fields.flatMap((field) => {
    const [old, code] = [String(before[field] ?? ''), after[field]]
    const grew = typeof code === 'string' && code.length > old.length && code.startsWith(old)
    return grew ? { kind: 'code', field, delta: code.slice(old.length) } : []
  })
}
