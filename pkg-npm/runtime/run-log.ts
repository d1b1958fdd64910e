// What a run gives back.

import { NO_USAGE } from '../../js-shims/engine/usage.js'
import type { RunSummary, Worktree } from '../../js-shims/generated/engine.js'
import type { Call } from '../../js-shims/mock/answers.js'
import type { Secrets } from '../../js-shims/secrets/secrets.js'

export interface RunLog extends RunSummary {
  loop: string
  session: string
  startedAt: string
  finishedAt: string
  resumedFrom?: string
  /** The keys that a suspended run waits for. */
  waitingFor?: string[]
  /** The run's private directory, if workers left files in it. */
  scratchDir?: string
  /** The run's worktree, and what became of it. */
  worktree?: Worktree
  /** If there is more than that one: those of other repos, and those that failed items left. */
  otherWorktrees?: Worktree[]
  /** What a mocked or dry run would have asked of the world. */
  calls?: Call[]
  /** Set if the run failed for want of a mock. */
  missingMock?: true
}

/** The part of the log that is known as a run starts. */
export function logHead(loop: string, session?: string): Pick<RunLog, 'loop' | 'session' | 'startedAt'> {
  return { loop, session: String(session ?? 'none'), startedAt: new Date().toISOString() }
}

/** The log of a run that failed before its first step. */
export function emptyFailedLog(loop: string): RunLog {
  const head = logHead(loop)
  return {
    ...head,
    finishedAt: head.startedAt,
    status: 'failed',
    steps: [],
    outputs: {},
    usage: NO_USAGE,
    failedItems: 0,
  }
}

/** What a log says to people, with its secrets masked. Its outputs and calls are data, and stay exact. */
export function maskReport(summary: RunSummary, secrets: Secrets): RunSummary {
  const { steps, error, warnings } = summary
  return {
    ...summary,
    steps: steps.map((step) => secrets.maskFields(step)),
    ...(error && { error: secrets.mask(error) }),
    ...(warnings && { warnings: warnings.map((warning) => secrets.maskFields(warning)) }),
  }
}

/** For printing or saving a log that `maskReport` has had. */
export function maskData(log: RunLog, secrets: Secrets): RunLog {
  const outputs = Object.entries(log.outputs).map(([name, output]) => [name, secrets.maskValue(output)])
  const calls = log.calls?.map((call) => secrets.maskFields(call))
  return { ...log, outputs: Object.fromEntries(outputs), ...(calls && { calls }) }
}
