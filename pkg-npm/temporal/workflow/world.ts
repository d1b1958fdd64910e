// The platform of a run in a workflow. Each workflow has its own copy of every module, so it can fill `platform` in.

import { CancellationScope, sleep as timer, workflowInfo } from '@temporalio/workflow'
import type { Outcome, ShellOutcome, WorkerJob } from '../../../js-shims/generated/engine.js'
import { encode } from '../../../js-shims/journal/codec.js'
import { type Platform, platform } from '../../../js-shims/platform.js'
import type { RunServices } from '../../../js-shims/run-services.js'
import type { Scope } from '../../../js-shims/scope.js'
import { Context } from '../../context.js'
import type { LoopFileStep } from '../../files.js'
import type { Carry, LegInput, RunRequest } from '../protocol.js'
import { Sites } from './sites.js'

/** Temporal's own limit is 50 MB. */
const LEG_BYTES = 16 << 20
const LONGEST_TIMER_MS = 100 * 365 * 86_400_000

export class World {
  isPaused = false
  readonly #request: RunRequest
  readonly #sites: Sites
  readonly #inherited: Carry['deadlines']
  readonly #deadlines: Map<string, number>
  /** The time limits that are running, and when each ends. */
  readonly #limits = new Map<() => void, number>()
  #run: RunServices | undefined
  /** It has begun something that the next leg will not do again. Without that, legs could follow each other for ever. */
  #hasAdvanced = false

  constructor(request: RunRequest, { run, carry }: LegInput) {
    const sites = new Sites(request, run, carry.sites)
    ;[this.#request, this.#sites, this.#deadlines] = [request, sites, new Map(Object.entries(carry.deadlines))]
    this.#inherited = { ...carry.deadlines }
    const scratch = platform.scratch()
    const remote: Partial<Platform> = {
      nextTurn: (task) => void Promise.resolve().then(task),
      share: listenFreely,
      hasDirectory: () => true,
      scratch: () => Object.defineProperty({ ...scratch }, 'used', { get: () => sites.scratch !== undefined }),
      sleep: (...what) => {
        this.#hasAdvanced = true
        return sleep(...what)
      },
      deadline: (scope, ms) => this.#deadline(scope, ms),
      readLoop: (file) => request.files[file] ?? (this.#ask(undefined, { kind: 'read', file }) as Promise<string>),
      work: (scope, job) => this.#work(scope, job),
      async shell(scope, job): Promise<ShellOutcome> {
        scope.run.journal?.append({ type: 'prompt', path: scope.path, prompt: job.shown })
        return (await ask(scope, { kind: 'shell', job })) as ShellOutcome
      },
      perform: (scope, job) => ask(scope, { kind: 'errand', job }),
      async joinLane(scope, lane): Promise<void> {
        // Every leg passes through the items that earlier ones have merged.
        const trees = [...(scope.run.worktrees.get(lane.id)?.values() ?? [])]
        if (trees.some(({ outcome }) => !outcome)) await ask(scope, { kind: 'join' })
      },
      leaveLane: (...what) => sites.leave(...what),
      checkOnSuccess: async (scope, directory, onSuccess) =>
        void (await ask(scope, { kind: 'check', directory, onSuccess })),
      finishRun: async (scope, onSuccess, name) => void (await ask(scope, { kind: 'finish', onSuccess, name })),
      begin: (run) => {
        this.#run = run
      },
    }
    const ask = this.#ask.bind(this)
    Object.assign(platform, remote)
  }

  /** A custom action gets a copy of the state, and what it sets comes back. */
  readonly action = async (ctx: Context, step: LoopFileStep): Promise<unknown> => {
    const scope = Context.scope(ctx)
    const task = { kind: 'action', step, state: encode('the state', new Map(scope.state.entries())) } as const
    const { output, writes } = (await this.#ask(scope, task)) as { output: unknown; writes: Map<string, unknown> }
    for (const [key, value] of writes) ctx.set(key, value)
    return output
  }

  /** The steps that are running then end, and no more start. */
  pauseIfFull(): void {
    const { historyLength, historySize } = workflowInfo()
    if (!this.#run || !this.#hasAdvanced || (historyLength < this.#request.legEvents && historySize < LEG_BYTES)) return
    this.isPaused = this.#run.paused = true
  }

  leave(): Promise<void> {
    return this.#sites.leaveAll()
  }

  scratch(): { scratchDir?: string } {
    return this.#sites.scratch ? { scratchDir: this.#sites.scratch } : {}
  }

  /** Time limits run on only into a leg that follows at once. */
  carry(goesOn: boolean): Carry {
    return { sites: this.#sites.toCarry(), deadlines: goesOn ? Object.fromEntries(this.#deadlines) : {} }
  }

  #ask(...what: Parameters<Sites['ask']>): Promise<unknown> {
    this.#hasAdvanced ||= !['check', 'read'].includes(what[1].kind)
    this.pauseIfFull()
    // The scheduler sets a limit just after it starts the work.
    platform.nextTurn(() => this.#expireLimits())
    return this.#sites.ask(...what)
  }

  async #work(scope: Scope, job: WorkerJob): Promise<Outcome> {
    const [{ journal }, { path, step }] = [scope.run, scope]
    journal?.append({ type: 'prompt', path, prompt: job.prompt })
    if (step) step.acted = true
    const outcome = (await this.#ask(scope, { kind: 'work', job })) as Outcome
    journal?.append({ type: 'share', path, share: job.share })
    if (outcome.usage) journal?.append({ type: 'usage', path, usage: outcome.usage })
    return outcome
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

/** The sandbox's signals are Node's, without the module that would lift their limit of ten listeners. */
function listenFreely(signal: AbortSignal): void {
  const limit = Object.getOwnPropertySymbols(signal).find((it) => it.description === 'events.maxEventTargetListeners')
  if (limit) Object.assign(signal, { [limit]: 0 })
}
