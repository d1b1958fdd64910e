// Which worker gets a task. The run, and each concurrent item, stays with the worker that took its first one.

import { decode, encode } from '../../../js-shims/journal/codec.js'
import { lanesAround, type NestedLane, type Scope } from '../../../js-shims/run/scope.js'
import type { Placement, RunRequest, Task, TaskInput, TaskResult } from '../protocol.js'
import { dispatch, type NoAnswer } from './dispatch.js'

const ROOT = ''
const LOST = { ending: 'lost', text: 'its worker died' }
/** How often a worker that holds something is asked again, in case it is only restarting. */
const MOST_ABSENCES = 4

export class Placements {
  readonly #request: RunRequest
  readonly #run: string
  readonly #placements: Map<string, Placement>
  readonly #claims = new WeakMap<Placement, Promise<unknown>>()

  constructor(request: RunRequest, run: string, sites: Record<string, Placement>) {
    ;[this.#request, this.#run, this.#placements] = [request, run, new Map(Object.entries(sites))]
  }

  /** The run's own, if files are in it. */
  get scratch(): string | undefined {
    const record = this.#placements.get(ROOT)?.records.scratch
    return record?.type === 'scratch' ? record.path : undefined
  }

  toCarry(): Record<string, Placement> {
    return Object.fromEntries(this.#placements)
  }

  /** Gives the task's value, or throws its error. */
  async ask(scope: Scope | undefined, task: Task): Promise<unknown> {
    const id = usesWorktree(task) ? ROOT : this.#ownerOf(scope?.lane)
    const placement = this.#placements.get(id) ?? { records: {} }
    this.#placements.set(id, placement)
    placement.guests = [...new Set(placement.guests).add(scope?.lane?.id ?? ROOT)]
    // A worktree is on one machine, so from now on no other worker can take over.
    placement.hasWorktree ||= task.kind === 'git' && task.op === 'create'
    for (let absences = 1; ; absences++) {
      // Tasks that may start at once must first agree on a worker.
      if (id === ROOT || this.#request.hasParallel) await this.#claim(id, placement, scope)
      const { worker } = placement
      const answer = await dispatch(this.#input(id, placement, scope, task), worker, this.#request, scope?.signal)
      if (typeof answer !== 'string') return this.#accept(placement, answer, scope)
      // The scheduler must charge it before it goes again.
      const isLost = answer === ('died' satisfies NoAnswer) && task.kind === 'worker'
      this.#missed(placement, worker, isLost ? 0 : absences, scope)
      if (isLost) return LOST
    }
  }

  /** An item has ended. Every leg passes through it again, and then this must cost nothing. */
  async leave(scope: Scope, hasSucceeded: boolean): Promise<void> {
    // The next leg comes back to it, and may need its page as it is.
    if (scope.run.paused) return
    const own = scope.lane?.id ?? ROOT
    for (const id of new Set([this.#ownerOf(scope.lane), ROOT])) {
      const placement = this.#placements.get(id)
      if (!placement?.guests?.includes(own)) continue
      placement.guests = placement.guests.filter((guest) => guest !== own)
      if (id === own || this.#request.browser) await this.#release(id, placement, scope)
      const left = placement.records.scratch
      if (id !== own || left?.type !== 'scratch') continue
      const message = `its files stay in ${left.path} on ${placement.worker}, where later steps will not see them`
      void scope.run.notify('log', { path: scope.lane?.path, message })
    }
    // One that waits at a gate, or has failed, will go on where it was.
    if (hasSucceeded && Object.keys(this.#placements.get(own)?.records ?? {}).length === 0) this.#placements.delete(own)
  }

  /** The run has ended or waits at a gate, so no worker should keep anything open for it. */
  async leaveAll(): Promise<void> {
    const open = [...this.#placements].filter(([id, placement]) => id === ROOT || placement.guests?.splice(0).length)
    await Promise.all(open.map(([id, placement]) => this.#release(id, placement, undefined)))
  }

  async #release(id: string, placement: Placement, scope: Scope | undefined): Promise<void> {
    if (!placement.isHeld) return
    const input = this.#input(id, placement, scope, { kind: 'leave' })
    // The work is done, and a failure to tidy up must not undo that.
    await dispatch(input, placement.worker, this.#request, undefined).catch(() => {})
    if (input.isOwner)
      placement.isHeld = placement.hasWorktree || Object.values(placement.records).some(({ type }) => type !== 'page')
  }

  /** An item works where those around it have left something, and else on its own. */
  #ownerOf(lane: NestedLane | undefined): string {
    if (!lane || this.#placements.get(lane.id)?.worker) return lane?.id ?? ROOT
    const outer = this.#ownerOf(lane.parent)
    return this.#placements.get(outer)?.isHeld ? outer : lane.id
  }

  async #claim(id: string, placement: Placement, scope: Scope | undefined): Promise<void> {
    if (placement.worker) return
    const claim = async (): Promise<void> => {
      const answer = await dispatch(
        this.#input(id, placement, scope, { kind: 'claim' }),
        undefined,
        this.#request,
        scope?.signal,
      )
      if (typeof answer !== 'string') placement.worker = answer.worker
    }
    // One that another step began may have been cancelled with that step.
    const others = this.#claims.get(placement)?.catch(() => scope?.signal.throwIfAborted())
    const pending = others ?? claim().finally(() => this.#claims.delete(placement))
    if (!others) this.#claims.set(placement, pending)
    await pending
    return this.#claim(id, placement, scope)
  }

  #input(id: string, placement: Placement, scope: Scope | undefined, task: Task): TaskInput {
    const { settings, browser } = this.#request
    const lanes = [ROOT, ...lanesAround(scope?.lane).map((lane) => lane.id)]
    const records = Object.values(placement.records).filter(
      (record) => !('lane' in record) || lanes.includes(record.lane),
    )
    const worktrees = lanes.flatMap((lane) => scope?.run.worktrees.entries(lane) ?? [])
    const state = task.kind === 'action' ? encode('the state', new Map(scope?.state.entries())) : undefined
    const vars = task.kind === 'action' || browser ? encode('the vars', scope?.vars ?? {}) : undefined
    const place = {
      placement: `${this.#run} ${id}`,
      isOwner: !scope || id === (scope.lane?.id ?? ROOT),
      path: scope?.path ?? '',
      lane: scope?.lane,
    }
    return { task, ...place, vars, state, records, worktrees, settings, browser }
  }

  #accept(
    placement: Placement,
    { worker, isHeld, value, error, secrets = [], records, events }: TaskResult,
    scope: Scope | undefined,
  ): unknown {
    Object.assign(placement, { worker, isHeld: isHeld || placement.isHeld || placement.hasWorktree })
    for (const secret of secrets) scope?.run.secrets.add(secret)
    for (const record of records)
      placement.records[record.type === 'page' ? `page ${record.lane}` : record.type] = record
    for (const [name, data] of events) void scope?.run.notify(name, data)
    if (error !== undefined) throw new Error(error)
    return value === undefined ? undefined : decode(value)
  }

  #missed(placement: Placement, worker: string | undefined, absences: number, scope: Scope | undefined): void {
    if (absences >= MOST_ABSENCES) {
      const what = placement.isHeld ? ", which has this step's files or page," : ''
      throw new Error(`the worker ${worker ?? 'that took it'}${what} is gone. Start it again, and resume the run`)
    }
    if (placement.isHeld || placement.worker !== worker) return
    placement.worker = undefined
    if (worker)
      void scope?.run.notify('log', {
        path: scope.path,
        message: `the worker ${worker} is gone, so another takes over`,
      })
  }
}

function usesWorktree(task: Task): boolean {
  return task.kind === 'git' || ('worktree' in task && task.worktree !== null)
}
