// What a query yields.

export interface TokenUsage {
  /** It includes the cached tokens. */
  total_tokens: number
  cached_tokens: number
  input_tokens: number
  output_tokens: number
}

export interface FileModification {
  filePath: string
  /** Null where there was no file. */
  before: string | null
  after: string | null
}

export interface ApprovalRequest {
  request_id: string
  /** The id of the tool call. */
  id: string
  tool_name: string
  input: Record<string, unknown>
  /** Set if the tool is `Shell`. */
  command?: string
  file_path?: string
}

export type AgentEvent =
  | { type: 'text'; content: string }
  | { type: 'reasoning'; content: string }
  /** A `partial` one is a draft that holds only the code so far. A subagent's call has its `parent_id`. */
  | { type: 'tool_use'; id: string; tool: string; input: Record<string, unknown>; partial?: true; parent_id?: string }
  | { type: 'tool_input_delta'; id: string; tool: string; partial_json: string }
  | { type: 'tool_result'; id: string; tool: string; content: string; isError: boolean; data?: unknown }
  | { type: 'bash_output'; id: string; stream: 'stdout' | 'stderr'; chunk: string }
  | { type: 'file_modification'; id: string; modification: FileModification }
  | { type: 'usage'; usage: TokenUsage; total_cost_usd: number }
  | ({ type: 'approval_request' } & ApprovalRequest)
  | ({ type: 'plan_approval_request' } & ApprovalRequest)
  | ({ type: 'async_question' } & ApprovalRequest)
  | { type: 'user_steer_dropped'; uuid: string }

export type EventOf<Type extends AgentEvent['type']> = Extract<AgentEvent, { type: Type }>

/** Ends a turn. Its usage and cost are for that turn alone. */
export interface ResultMessage {
  type: 'result'
  subtype: 'success' | `error_${'failed' | 'permission_denied' | 'api' | 'max_turns' | 'max_cost' | 'cancelled'}`
  is_error: boolean
  /** The answer, or what went wrong. */
  result: string
  /** Set if the answer is a question, and no verdict follows it. */
  warning?: string
  session_id: string
  num_turns: number
  duration_ms: number
  usage: TokenUsage
  total_cost_usd: number
  permission_denials: { tool_name: string; tool_use_id: string; tool_input: Record<string, unknown> }[]
}

export type SystemMessage = { type: 'system' } & (
  | {
      subtype: 'init'
      session_id: string
      model: string
      tools: string[]
      cwd: string
      capabilities: string[]
      mcp_servers: { name: string; status: string }[]
    }
  | { subtype: 'turn_started'; session_id: string; model: string }
  | { subtype: 'task_started'; task_id: string; task_type?: string; description: string; is_backgrounded?: boolean }
  | { subtype: 'task_notification'; task_id: string; status: 'completed' | 'failed' | 'stopped'; summary: string }
  | { subtype: 'status'; status?: string; compact_error?: string }
  | { subtype: 'compact_boundary'; compact_metadata: { trigger: string; pre_tokens: number } }
  | { subtype: 'api_retry'; attempt: number; max_retries: number; error: string }
)

export type LooperMessage = { type: 'event'; event: AgentEvent } | ResultMessage | SystemMessage

export function isEvent<Type extends AgentEvent['type']>(
  message: LooperMessage,
  type: Type,
): message is { type: 'event'; event: EventOf<Type> } {
  return message.type === 'event' && message.event.type === type
}

/** All that the agent said. Given a query, it reads that to its end, and rejects if the last turn failed. */
export function collectText(messages: Iterable<LooperMessage>): string
export function collectText(messages: AsyncIterable<LooperMessage>): Promise<string>
export function collectText(
  messages: Iterable<LooperMessage> | AsyncIterable<LooperMessage>,
): string | Promise<string> {
  const textOf = (message: LooperMessage): string => (isEvent(message, 'text') ? message.event.content : '')
  if (Symbol.iterator in messages) return Array.from(messages, textOf).join('')
  return (async () => {
    let [text, last]: [string, ResultMessage | undefined] = ['', undefined]
    for await (const message of messages) {
      text += textOf(message)
      if (message.type === 'result') last = message
    }
    if (last?.is_error) throw new Error(last.result, { cause: last })
    return text
  })()
}
