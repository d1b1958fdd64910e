// Writing down what a real run asked and was told.

import type { ErrandJob, Outcome, ShellJob, ShellOutcome, WorkerJob } from '../generated/engine.js'
import type { Scope } from '../scope.js'
import { errorMessage } from '../values.js'
import type { Answer, Call } from './answers.js'
import { errandCall, type StandIn, shellCall, workCall } from './stand-in.js'

export class Recorder implements StandIn {
  readonly free = false
  /** In the order made. */
  readonly exchanges: { call: Call; answer: Answer }[] = []

  work(scope: Scope, job: WorkerJob, real: () => Promise<Outcome>): Promise<Outcome> {
    return this.#note(workCall(scope, job), real, { ending: 'failed' }, ({ ending, text }) => {
      if (ending === 'ok') return { output: text }
      if (ending === 'rejected') return { error: text }
      return { error: text, ending: ending === 'limit' || ending === 'overShare' ? 'limit' : 'failed' }
    })
  }

  shell(scope: Scope, job: ShellJob, real: () => Promise<ShellOutcome>): Promise<ShellOutcome> {
    return this.#note(shellCall(scope, job), real, {}, ({ stdout, exitCode, stderr }) => ({
      output: stdout,
      ...(exitCode !== 0 && { exitCode }),
      ...(stderr && { stderr }),
    }))
  }

  perform(scope: Scope, job: ErrandJob, real: () => Promise<unknown>): Promise<unknown> {
    return this.#note(errandCall(scope, job), real, {}, () => ({ output: '' }))
  }

  act({ path }: Scope, action: string, real: () => unknown): Promise<unknown> {
    return this.#note({ path, action, text: '' }, real, {}, (output) => ({ output: output ?? null }))
  }

  async #note<T>(
    call: Call,
    real: () => T | Promise<T>,
    ifThrown: Answer,
    answerOf: (result: T) => Answer,
  ): Promise<T> {
    const exchange = { call, answer: {} }
    this.exchanges.push(exchange)
    try {
      const result = await real()
      exchange.answer = answerOf(result)
      return result
    } catch (error) {
      exchange.answer = { error: errorMessage(error), ...ifThrown }
      throw error
    }
  }
}
