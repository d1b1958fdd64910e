import type { Job } from '../generated/engine.js'
import type { Scope } from './scope.js'

/** Stands between the scheduler and the platform, to answer jobs from mocks or to record them. */
export interface Interceptor {
  /** Whether it keeps the run from the world. Such a run also skips its waits. */
  readonly isMock: boolean
  /** The first job that it could not answer. That fails the run, even if the step may be skipped. */
  readonly missing?: Error
  /** Calls `real` to have the job done, or does not. */
  perform(scope: Scope, job: Job, real: () => unknown): unknown
}
