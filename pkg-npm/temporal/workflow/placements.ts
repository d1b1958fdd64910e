// Chooses the worker for each task. The run's own steps stay on the worker that took the first of them, and so do the
// steps of each concurrent item.

import { decode, encode } from '../../../js-shims/journal/codec.js'
import { lanesAround, type NestedLane, type Scope } from '../../../js-shims/run/scope.js'
import { RUN_LANE } from '../../../js-shims/run/worktree-list.js'
import type { Placement, RunRequest, SegmentInput, Task, TaskInput, TaskResult } from '../protocol.js'
import { TASK_RULES } from '../task-rules.js'
import { build } from './build.js'
import type { Dispatcher, NoResult } from './dispatcher.js'
import type { SegmentProgress } from './progress.js'
import { sleep } from './sleep.js'

/** The outcome of a prompt whose worker died. */
const LOST = { ending: 'lost', text: 'its worker died' }
/** How often a task is sent to a worker that does not answer. It may only be restarting. */
const MOST_MISSES = 4
const LONGEST_POLL_MS = 120_000

interface LivePlacement {
  /** The lane that owns it. */
  readonly lane: string
  readonly stored: Omit<Placement, 'activeLanes'>
  readonly activeLanes: Set<string>
  /** The `claim` task that is under way. */
  claim?: Promise<void>
}

export class Placements {
  readonly #request: RunRequest
  readonly #run: string
  readonly #dispatcher: Dispatcher
  readonly #progress: SegmentProgress
  readonly #byLane = new Map<string, LivePlacement>()
  /** For each worker that refuses tasks, a promise that resolves when it no longer does. */
  readonly #refusing = new Map<string, Promise<void>>()

  constructor(request: RunRequest, { run, handover }: SegmentInput, dispatcher: Dispatcher, progress: SegmentProgress) {
    this.#request = request
    this.#run = run
    this.#dispatcher = dispatcher
    this.#progress = progress
    for (const [lane, { activeLanes, ...stored }] of Object.entries(handover.placements))
      this.#byLane.set(lane, { lane, stored, activeLanes: new Set(activeLanes) })
  }

  /** The run's own scratch directory, if it has files in it. */
  get scratch(): string | undefined {
    const record = this.#byLane.get(RUN_LANE)?.stored.records.scratch
    return record?.type === 'scratch' ? record.path : undefined
  }

  toHandover(): Record<string, Placement> {
    const entries = [...this.#byLane.values()].map((it) => [
      it.lane,
      { ...it.stored, activeLanes: [...it.activeLanes] },
    ])
    return Object.fromEntries(entries)
  }

  /** Gives the task's value, or throws its error. */
  async perform(scope: Scope, task: Task): Promise<unknown> {
    const { isOnRunWorker, isCharged } = TASK_RULES[task.kind]
    const isInWorktree = 'worktree' in task && task.worktree !== null
    const lane = isOnRunWorker || isInWorktree ? RUN_LANE : this.#ownerOf(scope.lane)
    const placement = this.#byLane.get(lane) ?? { lane, stored: { records: {} }, activeLanes: new Set() }
    this.#byLane.set(lane, placement)
    placement.activeLanes.add(scope.lane?.id ?? RUN_LANE)
    if (!isCharged) return this.#sendUntilDone(placement, scope, task, undefined)
    const line = this.#progress.openPrompt(scope.path)
    return this.#sendUntilDone(placement, scope, task, line).finally(() => this.#progress.closePrompt(line))
  }

  /** An item has ended. Later segments pass through it again, and must then send no task for it. */
  async leave(scope: Scope, hasSucceeded: boolean): Promise<void> {
    // The next segment goes on with this item, and may need its page as it is.
    if (scope.run.paused) return
    const own = scope.lane?.id ?? RUN_LANE
    for (const lane of new Set([this.#ownerOf(scope.lane), RUN_LANE])) {
      const placement = this.#byLane.get(lane)
      if (!placement?.activeLanes.delete(own)) continue
      if (lane === own || this.#request.browser) await this.#release(placement, scope)
      const { worker, records } = placement.stored
      if (lane !== own || records.scratch?.type !== 'scratch') continue
      const message = `its files stay in ${records.scratch.path} on ${worker}, where later steps will not see them`
      void scope.run.notify('log', { path: scope.lane?.path, message })
    }
    // An item that failed or waits at a gate keeps its worker, for when it goes on.
    const isEmpty = Object.keys(this.#byLane.get(own)?.stored.records ?? {}).length === 0
    if (hasSucceeded && isEmpty && this.#byLane.delete(own)) this.#progress.notePlacement(own, undefined)
  }

  /** The run has ended or waits at a gate, so no worker should keep anything open for it. */
  async leaveAll(): Promise<void> {
    const open = [...this.#byLane.values()].filter(({ lane, activeLanes }) => lane === RUN_LANE || activeLanes.size > 0)
    for (const { activeLanes } of open) activeLanes.clear()
    await Promise.all(open.map((placement) => this.#release(placement, undefined)))
  }

  async #sendUntilDone(placement: LivePlacement, scope: Scope, task: Task, promptLine?: number): Promise<unknown> {
    const { stored } = placement
    const { isCharged, ignoresCancel } = TASK_RULES[task.kind]
    const signal = ignoresCancel ? undefined : scope.signal
    let [misses, refusals] = [0, 0]
    for (;;) {
      // Tasks that may start at once must first agree on a worker.
      if (placement.lane === RUN_LANE || this.#request.hasParallel) await this.#claim(placement, scope, signal)
      const { worker } = stored
      const answer = await this.#dispatcher.send(this.#input(placement, scope, task), { worker, signal, promptLine })
      if (!('miss' in answer)) return this.#accept(placement, scope, task, answer)
      if (answer.miss === 'refused' && worker && stored.isHeld) {
        await this.#waitOutRefusal(placement, scope, worker, answer)
      } else if (answer.miss === 'refused' && refusals++ === 0) {
        // The worker may be restarting, and earlier steps may have changed the files in its directory.
        await sleep(this.#request.heartbeatMs, signal)
      } else {
        // The scheduler must charge a lost prompt before it goes again.
        const isLost = answer.miss === 'died' && isCharged
        if (!isLost && ++misses >= MOST_MISSES) throw goneError(worker, stored.isHeld)
        this.#giveUpOn(worker, placement, scope)
        if (isLost) return LOST
      }
    }
  }

  /** Uses the worker of a lane around it if that one holds files or a page. Otherwise the lane has its own placement. */
  #ownerOf(lane: NestedLane | undefined): string {
    if (!lane || this.#byLane.get(lane.id)?.stored.worker) return lane?.id ?? RUN_LANE
    const outer = this.#ownerOf(lane.parent)
    return this.#byLane.get(outer)?.stored.isHeld ? outer : lane.id
  }

  async #claim(placement: LivePlacement, scope: Scope, signal: AbortSignal | undefined): Promise<void> {
    const claim = async (): Promise<void> => {
      const input = this.#input(placement, scope, { kind: 'claim' })
      const answer = await this.#dispatcher.send(input, { worker: undefined, signal }).finally(() => {
        placement.claim = undefined
      })
      if (!('miss' in answer)) this.#update(placement, { worker: answer.worker })
    }
    while (!placement.stored.worker) {
      // A claim that another step began may be cancelled with that step. This one then makes its own.
      if (placement.claim) await placement.claim.catch(() => signal?.throwIfAborted())
      else {
        placement.claim = claim()
        await placement.claim
      }
    }
  }

  async #release(placement: LivePlacement, scope: Scope | undefined): Promise<void> {
    const { worker, isHeld, hasWorktree, records } = placement.stored
    if (!isHeld) return
    const input = this.#input(placement, scope, { kind: 'leave' })
    // The work is done, and a failure to tidy up must not undo that.
    await this.#dispatcher.send(input, { worker, signal: undefined }).catch(() => {})
    if (input.isOwner) this.#update(placement, { isHeld: hasWorktree || 'scratch' in records })
  }

  #input({ lane, stored }: LivePlacement, scope: Scope | undefined, task: Task): TaskInput {
    const { settings, browser } = this.#request
    const lanes = [RUN_LANE, ...lanesAround(scope?.lane).map(({ id }) => id)]
    return {
      build,
      task,
      placement: `${this.#run} ${lane}`,
      isOwner: !scope || lane === (scope.lane?.id ?? RUN_LANE),
      path: scope?.path ?? '',
      lane: scope?.lane,
      vars: task.kind === 'action' || browser ? encode('the vars', scope?.vars ?? {}) : undefined,
      state: task.kind === 'action' ? encode('the state', new Map(scope?.state.entries())) : undefined,
      records: ['scratch', ...lanes.map((id) => `page ${id}`)].flatMap((key) => stored.records[key] ?? []),
      worktrees: lanes.flatMap((id) => scope?.run.worktrees.entries(id) ?? []),
      settings,
      browser,
    }
  }

  #accept(placement: LivePlacement, { run }: Scope, task: Task, result: TaskResult): unknown {
    const { worker, value, error, secrets = [], records, events } = result
    const { stored } = placement
    const hasWorktree = stored.hasWorktree || (task.kind === 'git' && task.op === 'create')
    // A late result from a worker that has been replaced changes nothing, unless it left something there.
    if (!stored.isHeld && (result.isHeld || hasWorktree || !stored.worker)) this.#update(placement, { worker })
    this.#update(placement, { hasWorktree, isHeld: result.isHeld || stored.isHeld || hasWorktree })
    for (const record of records) {
      const key = record.type === 'page' ? `page ${record.lane}` : record.type
      if (JSON.stringify(stored.records[key]) === JSON.stringify(record)) continue
      stored.records[key] = record
      this.#progress.notePlacement(placement.lane, stored)
    }
    for (const secret of secrets) run.secrets.add(secret)
    for (const [name, data] of events) void run.notify(name, data)
    if (error !== undefined) throw new Error(error)
    return value === undefined ? undefined : decode(value)
  }

  #update({ lane, stored }: LivePlacement, changes: Pick<Placement, 'worker' | 'isHeld' | 'hasWorktree'>): void {
    const isSame = Object.entries(changes).every(([key, value]) => stored[key as keyof typeof changes] === value)
    if (!isSame) this.#progress.notePlacement(lane, Object.assign(stored, changes))
  }

  /** Lets another worker take the placement's tasks, unless this one holds something. */
  #giveUpOn(worker: string | undefined, placement: LivePlacement, { run, path }: Scope): void {
    if (!worker || placement.stored.isHeld || placement.stored.worker !== worker) return
    this.#update(placement, { worker: undefined })
    void run.notify('log', { path, message: `the worker ${worker} is gone, so another takes over` })
  }

  /**
   * Waits until the worker takes tasks again, or is gone. That can take as long as its slowest step, or as a whole
   * upgrade. All waiting tasks share one poll, so that the history stays small.
   */
  async #waitOutRefusal(
    placement: LivePlacement,
    scope: Scope,
    worker: string,
    { reason }: NoResult & { miss: 'refused' },
  ): Promise<void> {
    const poll = async (): Promise<void> => {
      const message = `the run waits for the worker ${worker}, which has its files or page, and ${reason}`
      void scope.run.notify('log', { path: scope.path, message })
      const input = this.#input(placement, undefined, { kind: 'claim' })
      for (let ms = 1000; ; ms = Math.min(2 * ms, LONGEST_POLL_MS)) {
        await sleep(ms, undefined)
        const answer = await this.#dispatcher.send(input, { worker, signal: undefined }).catch(() => undefined)
        if (!(answer && 'miss' in answer && answer.miss === 'refused')) return void this.#refusing.delete(worker)
      }
    }
    scope.signal.throwIfAborted()
    if (!this.#refusing.has(worker)) this.#refusing.set(worker, poll())
    const aborted = new Promise((resolve) => scope.signal.addEventListener('abort', resolve, { once: true }))
    await Promise.race([this.#refusing.get(worker), aborted])
    scope.signal.throwIfAborted()
  }
}

function goneError(worker: string | undefined, isHeld: boolean | undefined): Error {
  const what = isHeld ? ", which has this step's files or page," : ''
  return new Error(`the worker ${worker ?? 'that took it'}${what} is gone. Start it again, and resume the run`)
}
