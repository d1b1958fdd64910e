// From a name such as `anthropic:claude-opus-4-8` to a model. `src/plan/provider.rs` lists the built-in providers.

import { DEFAULT_PROVIDER, PROVIDERS } from '../../generated/constants.js'
import type { ApiAddress, Backend, Provider } from '../../generated/engine.js'
import { findSdk, loadProvider } from './packages.js'
import type { Model, Settings } from './sdk.js'

export { DEFAULT_PROVIDER }

export type ModelFactory = (modelId: string, settings?: Settings) => Model | Promise<Model>
type ProviderFactory = (settings: Settings) => (modelId: string) => Model

const providers = new Map<string, Provider | ModelFactory>(PROVIDERS.map((provider) => [provider.id, provider]))

/** The settings that the environment gives an API's provider. */
function addressSettings(id: string, address: ApiAddress, settings: Settings): Settings {
  switch (address.kind) {
    case 'package':
      return {}
    case 'origin': {
      const origin = /^(https?:\/\/[^/]+)\/?$/.exec(process.env[address.variable] ?? '')?.[1]
      return origin ? { baseURL: `${origin}/v1` } : {}
    }
    case 'compatible': {
      const { prefix, defaultUrl } = address
      const baseURL = settings.baseURL || process.env[`${prefix}_BASE_URL`] || defaultUrl
      if (!baseURL) throw new Error(`the provider "${id}" needs ${prefix}_BASE_URL, such as http://localhost:8000/v1`)
      return { name: id, baseURL, apiKey: process.env[`${prefix}_API_KEY`] }
    }
  }
}

async function createModel(
  provider: Provider | ModelFactory,
  modelId: string,
  settings: Settings,
  project: string,
): Promise<Model> {
  if (typeof provider === 'function') return provider(modelId, settings)
  const { id, backend } = provider
  const factory = (await loadProvider<Record<string, unknown>>(provider.package, project))[provider.factory]
  if (backend.kind === 'program') return (factory as ModelFactory)(modelId, settings)
  return (factory as ProviderFactory)({ ...addressSettings(id, backend.address, settings), ...settings })(modelId)
}

/** Has `id:model` name what the factory makes. It may replace a built-in provider. */
export function registerProvider(id: string, factory: ModelFactory): void {
  providers.set(id, (modelId, settings) => factory(modelId, settings))
}

export function knownProviders(): string[] {
  return [...providers.keys()]
}

/** A model that is not yet made, because its settings depend on its backend. */
export interface ModelChoice {
  /** None for the user's own model or provider, which runs its tools as it likes. */
  readonly backend: Backend | undefined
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
export function chooseModel(
  model: string | Model,
  project: string,
  defaultProvider: string = DEFAULT_PROVIDER,
): ModelChoice {
  if (typeof model !== 'string')
    return { backend: undefined, modelId: model?.modelId, create: async () => checked(model, project) }
  const colon = model.indexOf(':')
  const id = colon < 0 ? defaultProvider : model.slice(0, colon).trim()
  const modelId = model.slice(colon + 1).trim()
  const provider = providers.get(id)
  if (!provider) {
    throw new Error(`Unknown model provider "${id}" in "${model}". Known providers: ${knownProviders().join(', ')}`)
  }
  if (modelId === '' || modelId.startsWith('-')) throw new Error(`"${model}" is not the name of a model`)
  return {
    backend: typeof provider === 'function' ? undefined : provider.backend,
    modelId,
    create: async (settings) => checked(await createModel(provider, modelId, settings, project), project),
  }
}
