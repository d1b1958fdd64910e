// Which worker gets a task. The run, and each concurrent item, stays with the worker that took its first one.

import { decode, encode } from '../../../js-shims/journal/codec.js'
import { lanesAround, type NestedLane, type Scope } from '../../../js-shims/run/scope.js'
import type { Assignment, Receipt, RunRequest, Site, Task } from '../protocol.js'
import { type Absence, dispatch } from './dispatch.js'

const ROOT = ''
const LOST = { ending: 'lost', text: 'its worker died' }
/** How often a worker that holds something is asked again, in case it is only restarting. */
const MOST_ABSENCES = 4

export class Sites {
  readonly #request: RunRequest
  readonly #run: string
  readonly #sites: Map<string, Site>
  readonly #claims = new WeakMap<Site, Promise<unknown>>()

  constructor(request: RunRequest, run: string, sites: Record<string, Site>) {
    ;[this.#request, this.#run, this.#sites] = [request, run, new Map(Object.entries(sites))]
  }

  /** The run's own, if files are in it. */
  get scratch(): string | undefined {
    const record = this.#sites.get(ROOT)?.records.scratch
    return record?.type === 'scratch' ? record.path : undefined
  }

  toCarry(): Record<string, Site> {
    return Object.fromEntries(this.#sites)
  }

  /** Gives the task's value, or throws its error. */
  async ask(scope: Scope | undefined, task: Task): Promise<unknown> {
    const id = usesWorktree(task) ? ROOT : this.#ownerOf(scope?.lane)
    const site = this.#sites.get(id) ?? { records: {} }
    this.#sites.set(id, site)
    site.guests = [...new Set(site.guests).add(scope?.lane?.id ?? ROOT)]
    // A worktree is on one machine, so from now on no other worker can take over.
    site.hasWorktree ||= task.kind === 'git' && task.op === 'create'
    for (let absences = 1; ; absences++) {
      // Tasks that may start at once must first agree on a worker.
      if (id === ROOT || this.#request.hasParallel) await this.#claim(id, site, scope)
      const { worker } = site
      const answer = await dispatch(this.#assignment(id, site, scope, task), worker, this.#request, scope?.signal)
      if (typeof answer !== 'string') return this.#accept(site, answer, scope)
      // The scheduler must charge it before it goes again.
      const isLost = answer === ('died' satisfies Absence) && task.kind === 'worker'
      this.#missed(site, worker, isLost ? 0 : absences, scope)
      if (isLost) return LOST
    }
  }

  /** An item has ended. Every leg passes through it again, and then this must cost nothing. */
  async leave(scope: Scope, hasSucceeded: boolean): Promise<void> {
    // The next leg comes back to it, and may need its page as it is.
    if (scope.run.paused) return
    const own = scope.lane?.id ?? ROOT
    for (const id of new Set([this.#ownerOf(scope.lane), ROOT])) {
      const site = this.#sites.get(id)
      if (!site?.guests?.includes(own)) continue
      site.guests = site.guests.filter((guest) => guest !== own)
      if (id === own || this.#request.browser) await this.#release(id, site, scope)
      const left = site.records.scratch
      if (id !== own || left?.type !== 'scratch') continue
      const message = `its files stay in ${left.path} on ${site.worker}, where later steps will not see them`
      void scope.run.notify('log', { path: scope.lane?.path, message })
    }
    // One that waits at a gate, or has failed, will go on where it was.
    if (hasSucceeded && Object.keys(this.#sites.get(own)?.records ?? {}).length === 0) this.#sites.delete(own)
  }

  /** The run has ended or waits at a gate, so no worker should keep anything open for it. */
  async leaveAll(): Promise<void> {
    const open = [...this.#sites].filter(([id, site]) => id === ROOT || site.guests?.splice(0).length)
    await Promise.all(open.map(([id, site]) => this.#release(id, site, undefined)))
  }

  async #release(id: string, site: Site, scope: Scope | undefined): Promise<void> {
    if (!site.isHeld) return
    const assignment = this.#assignment(id, site, scope, { kind: 'leave' })
    // The work is done, and a failure to tidy up must not undo that.
    await dispatch(assignment, site.worker, this.#request, undefined).catch(() => {})
    if (assignment.isOwner)
      site.isHeld = site.hasWorktree || Object.values(site.records).some(({ type }) => type !== 'page')
  }

  /** An item works where those around it have left something, and else on its own. */
  #ownerOf(lane: NestedLane | undefined): string {
    if (!lane || this.#sites.get(lane.id)?.worker) return lane?.id ?? ROOT
    const outer = this.#ownerOf(lane.parent)
    return this.#sites.get(outer)?.isHeld ? outer : lane.id
  }

  async #claim(id: string, site: Site, scope: Scope | undefined): Promise<void> {
    if (site.worker) return
    const claim = async (): Promise<void> => {
      const answer = await dispatch(
        this.#assignment(id, site, scope, { kind: 'claim' }),
        undefined,
        this.#request,
        scope?.signal,
      )
      if (typeof answer !== 'string') site.worker = answer.worker
    }
    // One that another step began may have been cancelled with that step.
    const others = this.#claims.get(site)?.catch(() => scope?.signal.throwIfAborted())
    const pending = others ?? claim().finally(() => this.#claims.delete(site))
    if (!others) this.#claims.set(site, pending)
    await pending
    return this.#claim(id, site, scope)
  }

  #assignment(id: string, site: Site, scope: Scope | undefined, task: Task): Assignment {
    const { settings, browser } = this.#request
    const lanes = [ROOT, ...lanesAround(scope?.lane).map((lane) => lane.id)]
    const records = Object.values(site.records).filter((record) => !('lane' in record) || lanes.includes(record.lane))
    const worktrees = lanes.flatMap((lane) => scope?.run.worktrees.entries(lane) ?? [])
    const state = task.kind === 'action' ? encode('the state', new Map(scope?.state.entries())) : undefined
    const vars = task.kind === 'action' || browser ? encode('the vars', scope?.vars ?? {}) : undefined
    const place = {
      site: `${this.#run} ${id}`,
      isOwner: !scope || id === (scope.lane?.id ?? ROOT),
      path: scope?.path ?? '',
      lane: scope?.lane,
    }
    return { task, ...place, vars, state, records, worktrees, settings, browser }
  }

  #accept(
    site: Site,
    { worker, isHeld, value, error, secrets = [], records, events }: Receipt,
    scope: Scope | undefined,
  ): unknown {
    Object.assign(site, { worker, isHeld: isHeld || site.isHeld || site.hasWorktree })
    for (const secret of secrets) scope?.run.secrets.add(secret)
    for (const record of records) site.records[record.type === 'page' ? `page ${record.lane}` : record.type] = record
    for (const [name, data] of events) void scope?.run.notify(name, data)
    if (error !== undefined) throw new Error(error)
    return value === undefined ? undefined : decode(value)
  }

  #missed(site: Site, worker: string | undefined, absences: number, scope: Scope | undefined): void {
    if (absences >= MOST_ABSENCES) {
      const what = site.isHeld ? ", which has this step's files or page," : ''
      throw new Error(`the worker ${worker ?? 'that took it'}${what} is gone. Start it again, and resume the run`)
    }
    if (site.isHeld || site.worker !== worker) return
    site.worker = undefined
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
