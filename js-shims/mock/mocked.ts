// A run that costs nothing and touches nothing.

import type { Job } from '../generated/engine.js'
import type { Interceptor } from '../run/interceptor.js'
import type { Scope } from '../run/scope.js'
import { type Answer, type Call, readAnswers } from './answers.js'
import { keysOf, mockable } from './calls.js'

export class Mocked implements Interceptor {
  readonly isMock = true
  readonly #calls: Call[] = []
  missing: Error | undefined
  readonly #answers: Map<string, Answer[]>
  readonly #used = new Map<string, number>()
  readonly #dryRun: boolean

  constructor(mocks: unknown, dryRun: boolean) {
    this.#answers = readAnswers(mocks)
    this.#dryRun = dryRun
  }

  async perform(scope: Scope, job: Job, real: () => unknown): Promise<unknown> {
    const asked = mockable(job)
    if (!asked) return real()
    return asked.outcomeOf(
      this.#answer(scope, { path: scope.path, action: asked.action, text: asked.text }, asked.usual),
    )
  }

  /** What it adds to the run's log. */
  report(): { calls: Call[]; error?: string; missingMock?: true } {
    return { calls: this.#calls, ...(this.missing && { error: this.missing.message, missingMock: true }) }
  }

  /** `usual` is the answer of a step that needs no mock. */
  #answer({ run }: Scope, call: Call, usual?: Answer): Answer {
    const { path, action, text } = call
    this.#calls.push(call)
    if (this.#dryRun) {
      const lines = text ? `\n${text.trimEnd().replaceAll(/^/gm, '  │ ')}` : ''
      // The display puts the item's part of the path in front.
      void run.notify('log', { path, message: `${path.replace(/^.*\]\//, '')}: ${action}${lines}` })
    }
    const keys = keysOf(path)
    for (const key of keys) {
      const answers = this.#answers.get(key)
      if (!answers) continue
      const used = this.#used.get(key) ?? 0
      this.#used.set(key, used + 1)
      return answers[Math.min(used, answers.length - 1)] as Answer
    }
    if (usual) return usual
    if (this.#dryRun) return { output: `<output of ${keys.at(-1)}>` }
    const error = new Error(`there is no mock for "${path}"`)
    this.missing ??= error
    throw error
  }
}
