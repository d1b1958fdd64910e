import type { Scratch } from '../fs/scratch.js'
import type { Job } from '../generated/engine.js'
import type { UserCode } from './host.js'
import type { Scope } from './scope.js'

/** The job of one kind. */
export type JobOf<Kind extends Job['kind']> = Extract<Job, { kind: Kind }>

/** Where a run's jobs are done: on this machine, on Temporal's workers or, in a page, nowhere. Each run is given one. */
export interface Platform {
  /** Gives the job's outcome or a promise of it. */
  perform(scope: Scope, job: Job, code: UserCode): unknown
  /** Both end early if the scope is aborted. The first is for a wait, and the second for a time limit. */
  sleep(scope: Scope, ms: number): Promise<void>
  deadline(scope: Scope, ms: number): Promise<void>
  cwd(): string
  resolveWorkdir(cwd: string, workdir: string): string
  hasDirectory(path: string): boolean
  scratch(): Pick<Scratch, keyof Scratch>
  /** A concurrent item has ended. Only a platform that keeps something for each item has this. */
  leaveLane?(scope: Scope, hasSucceeded: boolean): Promise<void>
}
