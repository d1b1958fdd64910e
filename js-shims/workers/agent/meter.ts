// Turns what a model does into activity events and usage.

import type { Usage } from '../../generated/engine.js'
import { errorMessage, toText } from '../../util/values.js'
import type { WorkerHost } from '../host.js'
import type { AgentStep, Model, Reply, Sdk } from './sdk.js'

const DETAIL_CHARS = 200

/** One short line, with nothing that a terminal would act on. */
function short(text: string): string {
  const line = text
    .trim()
    .slice(0, DETAIL_CHARS + 1)
    .replaceAll(/\p{Cc}/gu, ' ')
  return line.length > DETAIL_CHARS ? `${line.slice(0, DETAIL_CHARS)}…` : line
}

/** The SDK has no field for a price. These are where providers put theirs. */
function cost({ providerMetadata = {} }: Reply): number {
  const prices = Object.values(providerMetadata).map((it) => Number(it?.costUsd ?? it?.cost ?? it?.usage?.cost))
  return prices.find((price) => Number.isFinite(price) && price > 0) ?? 0
}

export class Meter {
  /** Counted after each call, so a job that fails later is still charged. */
  usage: Usage | undefined
  readonly #host: WorkerHost

  constructor(host: WorkerHost) {
    this.#host = host
  }

  async watch(sdk: Sdk, model: Model): Promise<Model> {
    await this.#host.report({ kind: 'init', detail: model.modelId })
    const wrapGenerate = async ({ doGenerate }: { doGenerate(): Promise<Reply> }): Promise<Reply> => {
      const reply = await doGenerate()
      this.#charge(reply, model.modelId)
      await this.#replied(reply)
      // The SDK would print them, in the middle of our output.
      return { ...reply, warnings: [] }
    }
    return sdk.wrapLanguageModel({ model, middleware: { specificationVersion: 'v3', wrapGenerate } })
  }

  async stepFinished({ content }: AgentStep): Promise<void> {
    for (const { type, output, error } of content) {
      if (type === 'tool-error') {
        await this.#host.report({ kind: 'tool_result', detail: short(errorMessage(error)), isError: true })
      } else if (type === 'tool-result') {
        const { content, isError } = Object(output) as { content?: { text?: string }[]; isError?: boolean }
        const detail = short(toText(content?.[0]?.text ?? output))
        await this.#host.report({ kind: 'tool_result', detail, isError: isError === true })
      }
    }
  }

  #charge(reply: Reply, model: string): void {
    const { total = 0, cacheRead = 0, cacheWrite = 0, noCache } = reply.usage?.inputTokens ?? {}
    const before = this.usage
    this.usage = {
      costUsd: (before?.costUsd ?? 0) + cost(reply),
      inputTokens: (before?.inputTokens ?? 0) + (noCache ?? total - cacheRead - cacheWrite),
      outputTokens: (before?.outputTokens ?? 0) + (reply.usage?.outputTokens?.total ?? 0),
      cacheReadTokens: (before?.cacheReadTokens ?? 0) + cacheRead,
      cacheCreationTokens: (before?.cacheCreationTokens ?? 0) + cacheWrite,
      model,
      numTurns: (before?.numTurns ?? 0) + 1,
    }
  }

  async #replied({ content, warnings = [] }: Reply): Promise<void> {
    for (const { message, details, feature } of warnings) {
      await this.#host.report({ kind: 'text', text: message ?? details ?? `${feature} is unsupported`, isError: true })
    }
    for (const { type, text, toolName, input } of content) {
      if (type === 'text' && text) await this.#host.report({ kind: 'text', text })
      if (type === 'tool-call')
        await this.#host.report({ kind: 'tool_use', tool: toolName, detail: short(toText(input)) })
    }
  }
}
