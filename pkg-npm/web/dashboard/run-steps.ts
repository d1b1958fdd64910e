// How a run's steps stand. The journal knows those that have ended, and the events those that have begun.

import type { RunDetail } from '../../client/client.js'
import { type StepStatus, statusAfter } from '../shared/status.js'
import type { Visit } from '../shared/visits.js'
import { dollars, span } from './format.js'

const JOURNALED: Record<string, StepStatus> = { ok: 'done', error: 'failed', recovered: 'failed', skipped: 'skipped' }

export function visitsOf({ status: runStatus, steps, events, approvals }: RunDetail): Visit[] {
  const visits = new Map<string, Visit>()
  const attempt = Math.max(
    0,
    events.findLastIndex(({ type }) => type === 'loop:start'),
  )
  for (const { type, path, reason } of events.slice(attempt)) {
    const status = statusAfter(type, { reason: reason as string | undefined })
    if (status && path) visits.set(path, { path, status, parts: [] })
  }
  for (const { path, status: journaled, prompts, output, error, durationMs, costUsd } of steps) {
    const heard = visits.get(path)?.status
    const status = (runStatus === 'running' && heard) || (JOURNALED[journaled] ?? 'running')
    const parts: Visit['parts'] = prompts.map((text) => ({ name: 'Asked', text }))
    const note = [durationMs && span(durationMs), costUsd && dollars(costUsd)].filter(Boolean).join(' · ')
    // How an earlier attempt ended says nothing of this one.
    if (status === 'running') visits.set(path, { path, status, parts })
    else visits.set(path, { path, status, parts: [...parts, { name: 'Output', text: output }], error, note })
  }
  for (const { key } of approvals) visits.set(key, { parts: [], ...visits.get(key), path: key, status: 'waiting' })
  for (const visit of visits.values()) {
    if (visit.status === 'running' && runStatus !== 'running')
      visit.status = runStatus === 'suspended' ? 'waiting' : 'stopped'
  }
  return [...visits.values()]
}
