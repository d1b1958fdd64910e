// From a name such as `anthropic:claude-opus-4-8` to a model.

import { findSdk, loadProvider, type ProviderPackage } from './packages.js'
import type { Model, Settings } from './sdk.js'

export type ModelFactory = (modelId: string, settings?: Settings) => Model | Promise<Model>

export const DEFAULT_PROVIDER = 'claude-code'

/** Who runs the tools: we do for `api`, a program does for `claude` and `codex`, and `custom` is the user's affair. */
export type Kind = 'api' | 'claude' | 'codex' | 'custom'

interface Provider {
  readonly kind: Kind
  create(modelId: string, settings: Settings, project: string): Model | Promise<Model>
}

type Create = (settings: Settings) => (modelId: string) => Model

function api(name: ProviderPackage, creator: string, defaults?: (settings: Settings) => Settings): Provider {
  return {
    kind: 'api',
    async create(modelId, settings, project) {
      const peer = await loadProvider<Record<string, Create>>(name, project)
      return (peer[creator] as Create)({ ...defaults?.(settings), ...settings })(modelId)
    },
  }
}

function cli(kind: Kind, name: ProviderPackage, factory: string): Provider {
  return {
    kind,
    async create(modelId, settings, project) {
      const peer = await loadProvider<Record<string, ModelFactory>>(name, project)
      return (peer[factory] as ModelFactory)(modelId, settings)
    },
  }
}

/** A server that speaks chat completions, at `PREFIX_BASE_URL`, with `PREFIX_API_KEY` if it needs one. */
function compatible(name: string, prefix: string, defaultUrl?: string): Provider {
  return api('@ai-sdk/openai-compatible', 'createOpenAICompatible', (settings) => {
    const baseURL = settings.baseURL || process.env[`${prefix}_BASE_URL`] || defaultUrl
    if (!baseURL) throw new Error(`the provider "${name}" needs ${prefix}_BASE_URL, such as http://localhost:8000/v1`)
    return { name, baseURL, apiKey: process.env[`${prefix}_API_KEY`] }
  })
}

/** `claude` reads the same variable and adds `/v1` itself, which the provider does not. */
function anthropicUrl(): Settings {
  const origin = /^(https?:\/\/[^/]+)\/?$/.exec(process.env.ANTHROPIC_BASE_URL ?? '')?.[1]
  return origin ? { baseURL: `${origin}/v1` } : {}
}

const claudeCode = cli('claude', 'ai-sdk-provider-claude-code', 'claudeCode')

const providers = new Map<string, Provider>([
  ['claude-code', claudeCode],
  ['claude', claudeCode],
  ['codex', cli('codex', 'ai-sdk-provider-codex-cli', 'codexExec')],
  ['anthropic', api('@ai-sdk/anthropic', 'createAnthropic', anthropicUrl)],
  ['openai', api('@ai-sdk/openai', 'createOpenAI')],
  ['ollama', compatible('ollama', 'OLLAMA', 'http://localhost:11434/v1')],
  ['openai-compatible', compatible('openai-compatible', 'OPENAI_COMPATIBLE')],
])

/** Has `id:model` name what the factory makes. It may replace a built-in provider. */
export function registerProvider(id: string, factory: ModelFactory): void {
  providers.set(id, { kind: 'custom', create: (modelId, settings) => factory(modelId, settings) })
}

export function knownProviders(): string[] {
  return [...providers.keys()]
}

/** A model that is not yet made, because its settings depend on its kind. */
export interface ModelChoice {
  readonly kind: Kind
  readonly modelId: string
  create(settings: Settings): Promise<Model>
}

/** Throws unless there is an AI SDK that can run the model. */
function checked(model: Model, project: string): Model {
  if (model?.specificationVersion === undefined)
    throw new Error('an agent\'s model must be an AI SDK model, or a name such as "openai:gpt-5"')
  findSdk(project, model.specificationVersion)
  return model
}

/** `project` is searched for the provider's package. */
export function chooseModel(model: string | Model, project: string, defaultProvider = DEFAULT_PROVIDER): ModelChoice {
  if (typeof model !== 'string')
    return { kind: 'custom', modelId: model?.modelId, create: async () => checked(model, project) }
  const colon = model.indexOf(':')
  const id = colon < 0 ? defaultProvider : model.slice(0, colon).trim()
  const modelId = model.slice(colon + 1).trim()
  const provider = providers.get(id)
  if (!provider) {
    throw new Error(`Unknown model provider "${id}" in "${model}". Known providers: ${knownProviders().join(', ')}`)
  }
  if (modelId === '' || modelId.startsWith('-')) throw new Error(`"${model}" is not the name of a model`)
  return {
    kind: provider.kind,
    modelId,
    create: async (settings) => checked(await provider.create(modelId, settings, project), project),
  }
}
