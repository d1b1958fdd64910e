// The platform of a run in a workflow: each job is an activity, and each wait is a Temporal timer.

import { CancellationScope, sleep as timer, workflowInfo } from '@temporalio/workflow'
import type { Job } from '../../../js-shims/generated/engine.js'
import { defaultPlatform } from '../../../js-shims/platform/default.js'
import type { UserCode } from '../../../js-shims/run/host.js'
import type { Platform } from '../../../js-shims/run/platform.js'
import type { RunServices } from '../../../js-shims/run/run-services.js'
import type { Scope } from '../../../js-shims/run/scope.js'
import { nextTurn } from '../../../js-shims/util/event-loop.js'
import { Context } from '../../runtime/context.js'
import type { Handover, RunRequest, SegmentInput } from '../protocol.js'
import { Placements } from './placements.js'

/** Temporal's own limit is 50 MB. */
const SEGMENT_BYTES = 16 << 20
const LONGEST_TIMER_MS = 100 * 365 * 86_400_000

export class WorkflowPlatform {
  readonly platform: Platform
  isPaused = false
  readonly #request: RunRequest
  readonly #placements: Placements
  readonly #inherited: Handover['deadlines']
  readonly #deadlines: Map<string, number>
  /** The time limits that are running, and when each ends. */
  readonly #limits = new Map<() => void, number>()
  /** The run, once it has begun something that the next leg will not repeat. A pause before that could recur for ever. */
  #advanced: RunServices | undefined

  constructor(request: RunRequest, { run, carry }: SegmentInput) {
    const sites = new Placements(request, run, carry.sites)
    ;[this.#request, this.#placements, this.#deadlines] = [request, sites, new Map(Object.entries(carry.deadlines))]
    this.#inherited = { ...carry.deadlines }
    const scratch = defaultPlatform.scratch()
    this.platform = {
      ...defaultPlatform,
      perform: (scope, job, code) => this.#perform(scope, job, code),
      sleep: (scope, ms) => {
        this.#advanced = scope.run
        return sleep(ms, scope.signal)
      },
      deadline: (scope, ms) => this.#deadline(scope, ms),
      hasDirectory: () => true,
      scratch: () => Object.defineProperty({ ...scratch }, 'used', { get: () => sites.scratch !== undefined }),
      leaveLane: (...what) => sites.leave(...what),
    }
  }

  /** The steps that are running then end, and no more start. */
  pauseIfFull(): void {
    const { historyLength, historySize } = workflowInfo()
    if (!this.#advanced || (historyLength < this.#request.legEvents && historySize < SEGMENT_BYTES)) return
    this.isPaused = this.#advanced.paused = true
  }

  leave(): Promise<void> {
    return this.#placements.leaveAll()
  }

  scratch(): { scratchDir?: string } {
    return this.#placements.scratch ? { scratchDir: this.#placements.scratch } : {}
  }

  /** Time limits run on only into a leg that follows at once. */
  carry(goesOn: boolean): Handover {
    return { sites: this.#placements.toCarry(), deadlines: goesOn ? Object.fromEntries(this.#deadlines) : {} }
  }

  #perform(scope: Scope, job: Job, code: UserCode): unknown {
    if (job.kind === 'readLoop' && Object.hasOwn(this.#request.files, job.file)) return this.#request.files[job.file]
    // A gate touches nothing but the journal, which is here.
    if (job.kind === 'action' && job.action === 'approve') return code.action?.(scope, job.action, JSON.parse(job.step))
    // Every leg does these again.
    if (job.kind !== 'readLoop' && job.kind !== 'git') this.#advanced = scope.run
    this.pauseIfFull()
    // The scheduler sets a limit just after it starts the work.
    nextTurn(() => this.#expireLimits())
    return job.kind === 'action' ? this.#act(scope, job) : this.#placements.ask(scope, job)
  }

  /** A custom action gets a copy of the state, and what it sets comes back. */
  async #act(scope: Scope, job: Job): Promise<unknown> {
    const { output, writes } = (await this.#placements.ask(scope, job)) as {
      output: unknown
      writes: Map<string, unknown>
    }
    for (const [key, value] of writes) Context.of(scope).set(key, value)
    return output
  }

  /** Temporal's timers take a second at least, and a leg may be over sooner. */
  #expireLimits(): void {
    for (const [expire, end] of this.#limits) if (end <= Date.now()) expire()
  }

  /** A limit's clock stands still while its step waits for the next leg. */
  #deadline({ path, signal }: Scope, ms: number): Promise<void> {
    const key = `${ms} ${path}`
    const [began, left] = [Date.now(), Math.min(ms, this.#inherited[key] ?? ms)]
    return new Promise((resolve) => {
      const expire = (): void => {
        delete this.#inherited[key]
        resolve()
      }
      this.#limits.set(expire, began + left)
      signal.addEventListener('abort', () => {
        this.#limits.delete(expire)
        const used = Date.now() - began
        // A try that is only replayed takes no time, and what is left belongs to a later one.
        if (used > 0) delete this.#inherited[key]
        if (this.isPaused) this.#deadlines.set(key, left - used)
        else if (!(key in this.#inherited)) this.#deadlines.delete(key)
      })
      void sleep(Math.max(1, left), signal).then(resolve)
    })
  }
}

/** The sandbox's own `clearTimeout` can cancel a timer of another workflow on the same worker. */
async function sleep(ms: number, signal: AbortSignal): Promise<void> {
  if (ms <= 0 || signal.aborted) return
  const scope = new CancellationScope()
  const cancel = (): void => scope.cancel()
  signal.addEventListener('abort', cancel)
  await scope.run(() => timer(Math.min(ms, LONGEST_TIMER_MS))).catch(() => {})
  signal.removeEventListener('abort', cancel)
}
