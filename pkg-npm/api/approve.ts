// The `approve` action: a gate that a person opens.

import { withEngine } from '../../js-shims/engine/engine.js'
import { SuspendSignal } from '../../js-shims/engine/suspend-signal.js'
import type { Scope } from '../../js-shims/run/scope.js'
import { followSignal } from '../../js-shims/util/abort.js'
import { sleep } from '../../js-shims/util/timers.js'
import type { LoopFileStep } from '../language/files.js'
import { Context } from '../runtime/context.js'
import { printable } from '../runtime/progress/format.js'
import { render } from '../runtime/render.js'
import { Wait, WaitTimeoutError } from './waits.js'

/** One question at a time, whichever run or item asks. */
let terminalIsFree: Promise<unknown> = Promise.resolve()

/**
 * Asks on the terminal, or else suspends the run under the step's path as its key. Only `true`, or an object whose
 * `approved` is true, opens the gate. Register it as `approve`, by which name a resume knows a gate.
 */
export async function approveAction(ctx: Context, step: LoopFileStep): Promise<string> {
  const scope = Context.scope(ctx)
  const { path } = scope
  const question = await render(scope, step.message ?? `Go on past "${step.name}"?`)
  const limit = step.timeout == null ? undefined : await render(scope, step.timeout)
  const timeout = limit === undefined ? undefined : withEngine((engine) => engine.readDuration('timeout', limit))

  const wait = new Wait(scope, step.name, path, timeout, question)
  const ask = (): Promise<boolean> => {
    const answer = terminalIsFree.then(() => askTerminal(scope, scope.run.secrets.mask(question), timeout))
    terminalIsFree = answer.catch(() => {})
    return answer
  }
  try {
    const answer = await wait.payload(() => {}, process.stdin.isTTY && process.stderr.isTTY ? ask : undefined)
    if (answer === true || (answer as { approved?: unknown } | undefined)?.approved === true) return 'approved'
    throw new Error(`rejected: ${question}`)
  } catch (error) {
    // So that a retry or a resume asks again.
    if (!(error instanceof SuspendSignal)) wait.revoke()
    throw error
  }
}

async function askTerminal({ path, signal }: Scope, question: string, timeout: number | undefined): Promise<boolean> {
  const { createInterface } = await import('node:readline')
  signal.throwIfAborted()
  if (process.stdin.readableEnded) throw new SuspendSignal(path)
  const asking = followSignal(signal)
  const lines = createInterface({ input: process.stdin, terminal: false, signal: asking.signal })
  let late = false
  void sleep(timeout ?? Number.POSITIVE_INFINITY, asking.signal).then(() => {
    late = !asking.signal.aborted
    asking.abort()
  })
  try {
    process.stderr.write(`${printable(`${path}: ${question.trimEnd()}`)}\nApprove? [y/n] `)
    for await (const line of lines) {
      if (/^(y|yes|n|no)$/i.test(line.trim())) return /^y/i.test(line.trim())
      process.stderr.write('Approve? [y/n] ')
    }
    signal.throwIfAborted()
    throw late ? new WaitTimeoutError(path, timeout ?? 0) : new SuspendSignal(path)
  } finally {
    process.stderr.write('\n')
    asking.abort()
    asking.release()
  }
}
