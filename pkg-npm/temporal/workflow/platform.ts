// The platform of a run in a workflow: each job becomes a task for a worker, and each wait a Temporal timer.

import { workflowInfo } from '@temporalio/workflow'
import type { Scratch } from '../../../js-shims/fs/scratch.js'
import type { Job } from '../../../js-shims/generated/engine.js'
import { defaultPlatform } from '../../../js-shims/platform/default.js'
import type { UserCode } from '../../../js-shims/run/host.js'
import type { Platform } from '../../../js-shims/run/platform.js'
import type { RunServices } from '../../../js-shims/run/run-services.js'
import type { Scope } from '../../../js-shims/run/scope.js'
import { nextTurn } from '../../../js-shims/util/event-loop.js'
import { Context } from '../../runtime/context.js'
import type { RunRequest } from '../protocol.js'
import { TASK_RULES } from '../task-rules.js'
import type { Placements } from './placements.js'
import { sleep } from './sleep.js'
import type { TimeLimits } from './time-limits.js'

/** A history of this size is full, however few events it has. */
const SEGMENT_BYTES = 12 << 20

export class WorkflowPlatform implements Platform {
  readonly cwd: Platform['cwd'] = defaultPlatform.cwd
  readonly resolveWorkdir: Platform['resolveWorkdir'] = defaultPlatform.resolveWorkdir
  readonly #request: RunRequest
  readonly #placements: Placements
  readonly #timeLimits: TimeLimits
  /** Set once the segment has begun a step. If it paused before that, every later segment could do the same. */
  #run: RunServices | undefined

  constructor(request: RunRequest, placements: Placements, timeLimits: TimeLimits) {
    this.#request = request
    this.#placements = placements
    this.#timeLimits = timeLimits
  }

  get isPaused(): boolean {
    return this.#run?.paused === true
  }

  /** If the history is full, lets the running steps end and starts no more. The next segment does the rest. */
  pauseIfFull(): void {
    const { historyLength, historySize } = workflowInfo()
    if (this.#run && (historyLength >= this.#request.segmentEvents || historySize >= SEGMENT_BYTES))
      this.#run.paused = true
  }

  perform(scope: Scope, job: Job, code: UserCode): unknown {
    if (job.kind === 'readLoop' && Object.hasOwn(this.#request.files, job.file)) return this.#request.files[job.file]
    // A gate touches nothing but the journal, which is here.
    if (job.kind === 'action' && job.action === 'approve') return code.action?.(scope, job.action, JSON.parse(job.step))
    if (TASK_RULES[job.kind].isStep) this.#run = scope.run
    this.pauseIfFull()
    // The scheduler starts a step's time limit just after it asks for the job.
    nextTurn(() => this.#timeLimits.expireOverdue())
    return job.kind === 'action' ? this.#act(scope, job) : this.#placements.perform(scope, job)
  }

  sleep({ run, signal }: Scope, ms: number): Promise<void> {
    this.#run = run
    return sleep(ms, signal)
  }

  deadline(scope: Scope, ms: number): Promise<void> {
    return this.#timeLimits.start(scope, ms)
  }

  /** A workflow cannot see the workers' disks. */
  hasDirectory(): boolean {
    return true
  }

  scratch(): Pick<Scratch, keyof Scratch> {
    const get = (): boolean => this.#placements.scratch !== undefined
    return Object.defineProperty({ ...defaultPlatform.scratch() }, 'used', { get })
  }

  leaveLane(scope: Scope, hasSucceeded: boolean): Promise<void> {
    return this.#placements.leave(scope, hasSucceeded)
  }

  /** A custom action gets a copy of the state, and what it sets comes back. */
  async #act(scope: Scope, job: Job): Promise<unknown> {
    const result = await this.#placements.perform(scope, job)
    const { output, writes } = result as { output: unknown; writes: Map<string, unknown> }
    for (const [key, value] of writes) Context.of(scope).set(key, value)
    return output
  }
}
