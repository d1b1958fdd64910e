// A run that costs nothing and touches nothing. `src/mock/` decides which mock answers a call.

import { withEngine } from '../engine/engine.js'
import type { Job, MockTable } from '../generated/engine.js'
import type { Interceptor } from '../run/interceptor.js'
import type { Scope } from '../run/scope.js'
import { toError } from '../util/values.js'
import type { Answer, Call, Exchange } from './answers.js'
import { mockable } from './calls.js'

export class Mocked implements Interceptor {
  readonly isMock = true
  /** In the order made. */
  readonly exchanges: Exchange[] = []
  missing: Error | undefined
  #table: MockTable | undefined
  readonly #dryRun: boolean

  /** Throws, naming the mock, if one is malformed. Call `close` when the run has ended. */
  constructor(mocks: unknown, dryRun: boolean) {
    this.#table = withEngine((engine) => new engine.MockTable(mocks, dryRun))
    this.#dryRun = dryRun
  }

  async perform({ run, path }: Scope, job: Job, real: () => unknown): Promise<unknown> {
    const asked = mockable(job)
    if (!asked) return real()
    const exchange: Exchange = { call: { path, action: asked.action, text: asked.text }, answer: {} }
    this.exchanges.push(exchange)
    if (this.#dryRun) void run.notify('log', { path, message: dryRunMessage(exchange.call) })
    exchange.answer = this.#answer(path, asked.defaultAnswer)
    return asked.outcomeOf(exchange.answer)
  }

  /** What it adds to the run's log. */
  report(): { calls: Call[]; error?: string; missingMock?: true } {
    const calls = this.exchanges.map(({ call }) => call)
    return { calls, ...(this.missing && { error: this.missing.message, missingMock: true }) }
  }

  close(): void {
    this.#table?.free()
    this.#table = undefined
  }

  #answer(path: string, defaultAnswer: Answer | undefined): Answer {
    const table = this.#table
    if (!table) throw new Error('a step made a call after its mocked run had ended')
    try {
      return withEngine(() => table.answer(path, defaultAnswer))
    } catch (error) {
      this.missing ??= toError(error)
      throw error
    }
  }
}

function dryRunMessage({ path, action, text }: Call): string {
  const lines = text ? `\n${text.trimEnd().replaceAll(/^/gm, '  │ ')}` : ''
  // The display puts the item's part of the path in front.
  return `${path.replace(/^.*\]\//, '')}: ${action}${lines}`
}
