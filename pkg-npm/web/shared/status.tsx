// How a step stands in a run.

import type { VNode } from 'preact'
import { Badge, type Tone } from './controls.js'

export type StepStatus = 'running' | 'waiting' | 'done' | 'failed' | 'stopped' | 'skipped'

const TONES: Record<StepStatus, Tone> = {
  running: 'accent',
  waiting: 'warn',
  done: 'good',
  failed: 'bad',
  stopped: 'muted',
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
const PRECEDENCE: StepStatus[] = ['running', 'waiting', 'failed', 'stopped', 'done', 'skipped']

/** Takes a path as events have it (`a[2]/b`), and gives it as a description has it (`a/b`). */
export const withoutIndexes = (path: string): string => path.replaceAll(/\[\d+\](?=\/|$)/g, '')

export function statusByStep(runs: Iterable<{ path: string; status: StepStatus }>): Map<string, StepStatus> {
  const statuses = new Map<string, StepStatus>()
  for (const { path, status } of runs) {
    const step = withoutIndexes(path)
    if (PRECEDENCE.indexOf(status) <= PRECEDENCE.indexOf(statuses.get(step) ?? 'skipped')) statuses.set(step, status)
  }
  return statuses
}
