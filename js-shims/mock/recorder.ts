// Writing down what a real run asked and was told.

import type { Job } from '../generated/engine.js'
import type { Interceptor } from '../run/interceptor.js'
import type { Scope } from '../run/scope.js'
import { errorMessage } from '../util/values.js'
import type { Exchange } from './answers.js'
import { mockable } from './calls.js'

export class Recorder implements Interceptor {
  readonly isMock = false
  /** In the order made. */
  readonly exchanges: Exchange[] = []

  async perform({ path }: Scope, job: Job, real: () => unknown): Promise<unknown> {
    const asked = mockable(job)
    if (!asked) return real()
    const exchange = { call: { path, action: asked.action, text: asked.text }, answer: {} }
    this.exchanges.push(exchange)
    try {
      const outcome = await real()
      exchange.answer = asked.answerOf(outcome as never)
      return outcome
    } catch (error) {
      exchange.answer = { error: errorMessage(error), ...asked.ifThrown }
      throw error
    }
  }
}
