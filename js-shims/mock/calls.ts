// Each kind of job as a test file sees it: what was asked, and how an answer and an outcome turn into each other.

import { NO_USAGE } from '../engine/usage.js'
import type { Job, ShellOutcome, WorkerOutcome } from '../generated/engine.js'
import type { JobOf } from '../run/platform.js'
import { toText } from '../util/values.js'
import type { Answer, Call } from './answers.js'

export interface Mockable extends Omit<Call, 'path'> {
  /** The answer if there is no mock. Without it, a mock is needed. */
  defaultAnswer?: Answer
  outcomeOf(answer: Answer): unknown
  answerOf(outcome: never): Answer
  /** What a recording adds to the error of a job that threw. */
  ifThrown?: Answer
}

/** A kind that gives `undefined` is always really done, and is not recorded. */
const KINDS: { [Kind in Job['kind']]: (job: JobOf<Kind>) => Mockable | undefined } = {
  worker: ({ worker, system, prompt }) => ({
    action: worker,
    text: system === null ? prompt : `[system]\n${system}\n[prompt]\n${prompt}`,
    outcomeOf: ({ output, error, ending = 'rejected' }): WorkerOutcome => ({
      ending: error === undefined ? 'ok' : ending,
      text: error ?? toText(output),
      usage: NO_USAGE,
    }),
    answerOf({ ending, text }: WorkerOutcome): Answer {
      if (ending === 'ok') return { output: text }
      if (ending === 'rejected') return { error: text }
      return { error: text, ending: ending === 'limit' || ending === 'overShare' ? 'limit' : 'failed' }
    },
    ifThrown: { ending: 'failed' },
  }),
  shell: ({ shown, stdin }) => ({
    action: 'shell',
    text: stdin === null ? shown : `${shown}\n[stdin]\n${stdin}`,
    outcomeOf: ({ output, error, exitCode, stderr }): ShellOutcome => ({
      exitCode: exitCode ?? (error === undefined ? 0 : 1),
      stdout: toText(output),
      stderr: stderr ?? error ?? '',
    }),
    answerOf: ({ stdout, exitCode, stderr }: ShellOutcome) => ({
      output: stdout,
      ...(exitCode !== 0 && { exitCode }),
      ...(stderr && { stderr }),
    }),
  }),
  browser: ({ action, text, selector }) =>
    withoutOutput(action, text ?? selector ?? '', action === 'screenshot' ? new Uint8Array() : undefined),
  send: ({ text }) => withoutOutput('send', text, undefined),
  action: ({ action }) => ({
    action,
    text: '',
    defaultAnswer: action === 'approve' ? { output: 'approved' } : undefined,
    outcomeOf: (answer) => outputOf(answer) ?? undefined,
    answerOf: (output: unknown) => ({ output: output ?? null }),
  }),
  readLoop: () => undefined,
  // A mocked run makes no worktree.
  git: () => undefined,
}

export function mockable(job: Job): Mockable | undefined {
  return KINDS[job.kind](job as never)
}

function withoutOutput(action: string, text: string, outcome: unknown): Mockable {
  const outcomeOf = (answer: Answer): unknown => outputOf({ ...answer, output: outcome })
  return { action, text, defaultAnswer: {}, outcomeOf, answerOf: () => ({ output: '' }) }
}

function outputOf({ output, error }: Answer): unknown {
  if (error !== undefined) throw new Error(error)
  return output
}
