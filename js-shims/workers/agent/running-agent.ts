import type { AgentLimits, WorkerJob } from '../../generated/engine.js'
import type { WorkerHost } from '../host.js'
import type { Settings } from './sdk.js'

/** An `agent` job while it runs. */
export interface RunningAgent {
  readonly job: WorkerJob
  readonly limits: AgentLimits
  readonly host: WorkerHost
  /** Aborts on a cancel, and at the time limit. */
  readonly signal: AbortSignal
  /** The provider's settings, if the job comes from `agent()` and not from a file. */
  readonly settings: Settings | undefined
  /** Runs when the job has ended, however it did. */
  defer(cleanUp: () => unknown): void
}

/** For code that may not heed the signal. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason)
    if (signal.aborted) abort()
    signal.addEventListener('abort', abort)
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort))
  })
}
