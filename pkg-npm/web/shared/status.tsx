// How a step stands in a run.

import type { VNode } from 'preact'
import { Badge, type Tone } from './controls.js'

export type StepStatus = 'running' | 'waiting' | 'done' | 'failed' | 'skipped'

const TONES: Record<StepStatus, Tone> = {
  running: 'accent',
  waiting: 'warn',
  done: 'good',
  failed: 'bad',
  skipped: 'muted',
}

export function StatusBadge({ status }: { status: StepStatus }): VNode {
  return <Badge tone={TONES[status]}>{status}</Badge>
}

const BY_PHASE: Record<string, StepStatus> = {
  start: 'running',
  retry: 'running',
  complete: 'done',
  error: 'failed',
  skip: 'skipped',
}

/** The status that an event gives the step at its path, if it is about a step. */
export function statusAfter(event: string, { reason }: { reason?: string }): StepStatus | undefined {
  const phase = /^(?:sub)?step:(\w+)$/.exec(event)?.[1]
  if (phase === 'skip' && reason === 'error') return 'failed'
  if (phase === 'skip' && reason === 'checkpoint') return 'done'
  return phase === undefined ? undefined : BY_PHASE[phase]
}

/** Of the items or rounds that share a step, the graph shows the first of these that any has. */
const PRECEDENCE: StepStatus[] = ['running', 'waiting', 'failed', 'done', 'skipped']

/** Takes paths as events have them (`a[2]/b`), and gives paths as a description has them (`a/b`). */
export function statusByStep(runs: Iterable<{ path: string; status: StepStatus }>): Map<string, StepStatus> {
  const statuses = new Map<string, StepStatus>()
  for (const { path, status } of runs) {
    const step = path.replaceAll(/\[\d+\](?=\/|$)/g, '')
    if (PRECEDENCE.indexOf(status) <= PRECEDENCE.indexOf(statuses.get(step) ?? 'skipped')) statuses.set(step, status)
  }
  return statuses
}
