// The parts of the AI SDK that we use, which mean the same in 6 and 7. Which of them runs is up to the user's project.

/** A language model from a provider for AI SDK 6 or 7. */
export interface Model {
  readonly specificationVersion: string
  readonly provider: string
  readonly modelId: string
}

export type Settings = Record<string, unknown>

/** Tokens over all steps. */
export interface TokenUsage {
  inputTokens?: number
  outputTokens?: number
  totalTokens?: number
  inputTokenDetails?: { noCacheTokens?: number; cacheReadTokens?: number; cacheWriteTokens?: number }
  outputTokenDetails?: { textTokens?: number; reasoningTokens?: number }
}

export interface Part {
  type: string
  text?: string
  toolName?: string
  input?: unknown
  output?: unknown
  error?: unknown
  providerExecuted?: boolean
}

/** One model call, with the tool calls that it led to. */
export interface AgentStep {
  text: string
  content: Part[]
  toolCalls: Part[]
  toolResults: Part[]
  finishReason: string
  usage: TokenUsage
}

/** Its own `toolCalls`, `content` and `usage` are left out: they are the last step's in 6, and every step's in 7. */
export interface Generation {
  finishReason: string
  totalUsage: TokenUsage
  steps: AgentStep[]
}

/** What a provider gives for one call. */
export interface Reply {
  content: Part[]
  usage?: {
    inputTokens?: { total?: number; noCache?: number; cacheRead?: number; cacheWrite?: number }
    outputTokens?: { total?: number }
  }
  providerMetadata?: Record<string, { costUsd?: unknown; cost?: unknown; usage?: { cost?: unknown } } | undefined>
  warnings?: { message?: string; feature?: string; details?: string }[]
}

export type Tools = Record<string, object>

export interface Sdk {
  readonly major: 6 | 7
  generateText(options: {
    model: Model
    system?: string
    messages: object[]
    tools?: Tools
    stopWhen?(progress: { steps: AgentStep[] }): boolean
    maxRetries?: number
    abortSignal: AbortSignal
    onStepFinish?(step: AgentStep): Promise<void>
  }): Promise<Generation>
  wrapLanguageModel(options: {
    model: Model
    middleware: { specificationVersion: 'v3'; wrapGenerate(call: { doGenerate(): Promise<Reply> }): Promise<Reply> }
  }): Model
}
