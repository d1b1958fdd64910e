// A run that costs nothing and touches nothing.

import type { ErrandJob, Outcome, ShellJob, ShellOutcome, WorkerJob } from '../generated/engine.js'
import type { Scope } from '../scope.js'
import { NO_USAGE } from '../usage.js'
import { toText } from '../values.js'
import { type Answer, type Call, readAnswers } from './answers.js'
import { errandCall, keysOf, type StandIn, shellCall, workCall } from './stand-in.js'

export class Mocked implements StandIn {
  readonly free = true
  readonly #calls: Call[] = []
  missing: Error | undefined
  readonly #answers: Map<string, Answer[]>
  readonly #used = new Map<string, number>()
  readonly #dryRun: boolean

  constructor(mocks: unknown, dryRun: boolean) {
    this.#answers = readAnswers(mocks)
    this.#dryRun = dryRun
  }

  async work(scope: Scope, job: WorkerJob): Promise<Outcome> {
    const { output, error, ending = 'rejected' } = this.#answer(scope, workCall(scope, job))
    return { ending: error === undefined ? 'ok' : ending, text: error ?? toText(output), usage: NO_USAGE }
  }

  async shell(scope: Scope, job: ShellJob): Promise<ShellOutcome> {
    const { output, error, exitCode, stderr } = this.#answer(scope, shellCall(scope, job))
    return {
      exitCode: exitCode ?? (error === undefined ? 0 : 1),
      stdout: toText(output),
      stderr: stderr ?? error ?? '',
    }
  }

  async perform(scope: Scope, job: ErrandJob): Promise<unknown> {
    outputOf(this.#answer(scope, errandCall(scope, job), {}))
    return job.action === 'screenshot' ? new Uint8Array() : undefined
  }

  async act(scope: Scope, action: string): Promise<unknown> {
    const usual = action === 'approve' ? { output: 'approved' } : undefined
    return outputOf(this.#answer(scope, { path: scope.path, action, text: '' }, usual)) ?? undefined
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

function outputOf({ output, error }: Answer): unknown {
  if (error !== undefined) throw new Error(error)
  return output
}
