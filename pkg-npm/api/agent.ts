import { chooseModel } from '../../js-shims/workers/agent/providers.js'
import type { AgentReport } from '../../js-shims/workers/agent/run.js'
import type { AgentStep, Model, Settings, TokenUsage } from '../../js-shims/workers/agent/sdk.js'
import type { Context } from '../runtime/context.js'
import { runPrompt } from '../runtime/prompt.js'

export {
  DEFAULT_PROVIDER,
  knownProviders,
  type ModelFactory,
  registerProvider,
} from '../../js-shims/workers/agent/providers.js'

/** The type that both AI SDK 6 and 7 accept. */
type LanguageModel = Extract<import('ai').LanguageModel, { specificationVersion: 'v3' }>

export interface AgentOptions {
  /** A name such as `anthropic:claude-opus-4-8`, or a model from a provider for AI SDK 6 or 7. */
  model: string | Model
  system?: string
  /** The most model calls. The default is 50. */
  maxSteps?: number
  /** Attach a screenshot of the session's page. */
  screenshot?: boolean
  /** In milliseconds. The default is 30 minutes. */
  timeout?: number
  /** For the provider of a model that is given by name. */
  modelSettings?: Settings
}

export interface AgentResult {
  ok: true
  text: string
  usage: TokenUsage
  steps: AgentStep[]
}

export interface ResolveModelOptions {
  settings?: Settings
  /** The provider for a name with no prefix. */
  defaultProvider?: string
}

/** The AI SDK model that a name stands for. A model is checked and returned as it is. */
export async function resolveModel(model: string | Model, options: ResolveModelOptions = {}): Promise<LanguageModel> {
  const choice = chooseModel(model, process.cwd(), options.defaultProvider)
  return (await choice.create(options.settings ?? {})) as LanguageModel
}

/** Has an AI SDK model do a task. It throws if the model fails, or stops before it has finished. */
export async function agent(ctx: Context, prompt: string, options: AgentOptions): Promise<AgentResult> {
  const { model, system, maxSteps, screenshot, timeout, modelSettings = {} } = options ?? {}
  if (!model) throw new Error('agent() requires a "model", such as "claude-code:sonnet"')
  const { driveAgent } = await import('../../js-shims/workers/agent/run.js')
  const name = typeof model === 'string' ? model : `${model.provider}:${model.modelId}`
  const request = { worker: 'agent', prompt, system, model: name, maxTurns: maxSteps, screenshot, timeout } as const
  let report: AgentReport | undefined
  try {
    const text = await runPrompt(ctx, request, async (job, host) => {
      report = await driveAgent(job, host, { model, settings: modelSettings })
      return report.outcome
    })
    return { ok: true, text, usage: report?.generation?.totalUsage ?? {}, steps: report?.generation?.steps ?? [] }
  } catch (error) {
    throw report?.error ?? error
  }
}
