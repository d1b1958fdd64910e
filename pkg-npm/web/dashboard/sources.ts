// What each view fetches, and what each event does to it.

import type { Approval, HourlyCost, Run, RunDetail, ScheduledLoop } from '../../client/client.js'
import type { Source } from './live.js'

/** With more changed loops than this, the whole list is fetched. */
const FEW_LOOPS = 12
const MOST_EVENTS = 1000

/** The server's order. */
const newestFirst = (a: Run, b: Run): number => (a.createdAt + a.id < b.createdAt + b.id ? 1 : -1)

export const allLoops: Source<ScheduledLoop[]> = {
  load: (api) => api.list(),
  patch(loops, news) {
    if (news.type !== 'run' || news.run.status === 'skipped') return loops
    const { run } = news
    const isLast = ({ id, lastRun }: ScheduledLoop): boolean =>
      id === run.loopID && (!lastRun || lastRun.id === run.id || newestFirst(run, lastRun) < 0)
    return loops.map((loop) => (isLast(loop) ? { ...loop, lastRun: run } : loop))
  },
  isStale: ({ type }) => type === 'loop',
  async refresh(api, loops, news) {
    const ids = [...new Set(news.flatMap((it) => (it.type === 'loop' ? it.loopID : [])))]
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

export const allApprovals: Source<Approval[]> = {
  load: (api) => api.approvals(),
  // A gate in a parallel group waits while its run still goes.
  isStale: (news) => (news.type === 'progress' ? news.event.type.startsWith('substep:') : news.type !== 'loop'),
  gapMs: 1000,
}

export const costsOver = (days: number): Source<HourlyCost[]> => ({
  load: (api) => api.costs({ days }),
  isStale: ({ type }) => type === 'run',
  gapMs: 3000,
})

export const pageOfRuns = (id: string | undefined, limit: number, before: Run | undefined): Source<Run[]> => ({
  load: (api) => (id ? api.runs({ id, limit, before: before?.id }) : api.recentRuns({ limit, before: before?.id })),
  patch(runs, news) {
    if (news.type !== 'run') return runs
    const { run } = news
    if ((id && run.loopID !== id) || (before && (run.id === before.id || newestFirst(run, before) < 0))) return runs
    return [run, ...runs.filter((it) => it.id !== run.id)].sort(newestFirst).slice(0, limit)
  },
})

export const oneRun = (runID: string): Source<RunDetail> => ({
  load: (api) => api.getRun({ runID }),
  patch(run, news) {
    if (news.type !== 'progress' || news.runID !== runID) return run
    const { event } = news
    const isKnown = run.events.some((it) => it.at === event.at && JSON.stringify(it) === JSON.stringify(event))
    return isKnown ? run : { ...run, events: [...run.events, event].slice(-MOST_EVENTS) }
  },
  isStale(news) {
    if (news.type !== 'progress') return news.type === 'run' ? news.run.id === runID : news.type === 'acted'
    // Prompts and outputs are only in the journal.
    const { type, kind } = news.event
    return news.runID === runID && (kind === 'init' || /step:/.test(type))
  },
})
