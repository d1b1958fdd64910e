import type { LoopEvents } from '../events.js'

const PHASES = ['start', 'complete', 'error', 'skip', 'retry'] as const

/** The events that say where a run has got to. */
export const PROGRESS_EVENTS: (keyof LoopEvents)[] = [
  'loop:start',
  'loop:complete',
  'item:start',
  'item:complete',
  'item:error',
  'log',
  ...PHASES.flatMap((phase) => [`step:${phase}`, `substep:${phase}`] as const),
]

/** With those, what a real run does on the way. */
export const RUN_EVENTS: (keyof LoopEvents)[] = [
  ...PROGRESS_EVENTS,
  'loop:suspend',
  'worktree:created',
  'agent',
  'usage',
]
