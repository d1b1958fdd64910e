// What each view fetches, and what each event does to it.

import type { Approval, HourlyCost, Run, RunDetail, ScheduledLoop } from '../../client/client.js'
import type { DataSource } from './live.js'

/** With more changed loops than this, the whole list is fetched. */
const FEW_LOOPS = 12
const MOST_EVENTS = 1000

/** The server's order. */
const newestFirst = (a: Run, b: Run): number => (a.createdAt + a.id < b.createdAt + b.id ? 1 : -1)

export const allLoops: DataSource<ScheduledLoop[]> = {
  load: (api) => api.list(),
  patch(loops, update) {
    if (update.type !== 'run' || update.run.status === 'skipped') return loops
    const { run } = update
    const isLast = ({ id, lastRun }: ScheduledLoop): boolean =>
      id === run.loopID && (!lastRun || lastRun.id === run.id || newestFirst(run, lastRun) < 0)
    return loops.map((loop) => (isLast(loop) ? { ...loop, lastRun: run } : loop))
  },
  isStale: ({ type }) => type === 'loop',
  async refresh(api, loops, updates) {
    const ids = [...new Set(updates.flatMap((it) => (it.type === 'loop' ? it.loopID : [])))]
    if (ids.length > FEW_LOOPS) return api.list()
    const byId = new Map(loops.map((loop) => [loop.id, loop]))
    for (const [id, { data, error }] of await Promise.all(
      ids.map(async (id) => [id, await api.get({ id })] as const),
    )) {
      if (data) byId.set(id, data)
      else if (error.name === 'NotFound') byId.delete(id)
      else return { data, error }
    }
    return { data: [...byId.values()], error: undefined }
  },
}

export const allApprovals: DataSource<Approval[]> = {
  load: (api) => api.approvals(),
  // A gate in a parallel group waits while its run still goes.
  isStale: (update) => (update.type === 'progress' ? update.event.type.startsWith('substep:') : update.type !== 'loop'),
  gapMs: 1000,
}

export const costsOver = (days: number): DataSource<HourlyCost[]> => ({
  load: (api) => api.costs({ days }),
  isStale: ({ type }) => type === 'run',
  gapMs: 3000,
})

export const pageOfRuns = (id: string | undefined, limit: number, before: Run | undefined): DataSource<Run[]> => ({
  load: (api) => (id ? api.runs({ id, limit, before: before?.id }) : api.recentRuns({ limit, before: before?.id })),
  patch(runs, update) {
    if (update.type !== 'run') return runs
    const { run } = update
    if ((id && run.loopID !== id) || (before && (run.id === before.id || newestFirst(run, before) < 0))) return runs
    return [run, ...runs.filter((it) => it.id !== run.id)].sort(newestFirst).slice(0, limit)
  },
})

export const oneRun = (runID: string): DataSource<RunDetail> => ({
  load: (api) => api.getRun({ runID }),
  patch(run, update) {
    if (update.type !== 'progress' || update.runID !== runID) return run
    const { event } = update
    const isKnown = run.events.some((it) => it.at === event.at && JSON.stringify(it) === JSON.stringify(event))
    return isKnown ? run : { ...run, events: [...run.events, event].slice(-MOST_EVENTS) }
  },
  isStale(update) {
    if (update.type !== 'progress') return update.type === 'run' ? update.run.id === runID : update.type === 'acted'
    // Prompts and outputs are only in the journal.
    const { type, kind } = update.event
    return update.runID === runID && (kind === 'init' || /step:/.test(type))
  },
})
