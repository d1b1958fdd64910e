// What passes between the client, the workflows and the workers. All of it is JSON, and is kept in Temporal's history.
//
// A run is a workflow that does nothing but start legs, one after another. A leg is a child workflow in which the
// scheduler resumes from the journal so far, and goes on until the run ends, waits at a gate, or has filled the leg's
// history. So there is one scheduler and one budget, however long the run is.

import type { Budget, Job, LoopNeeds, LoopSource, Worktree } from '../../js-shims/generated/engine.js'
import type { Delivery } from '../../js-shims/journal/directory.js'
import type { Gate } from '../../js-shims/journal/effects-and-waits.js'
import type { JournalRecord } from '../../js-shims/journal/records.js'
import type { TravellingSettings } from '../../js-shims/run/overlay.js'
import type { NestedLane } from '../../js-shims/run/scope.js'

export const DEFAULT_QUEUE = 'loop-sdk'
export const RUN_WORKFLOW = 'loopRun'
export const APPROVAL_SIGNAL = 'approval'
export const PROGRESS_QUERY = 'progress'
export const JOURNAL_QUERY = 'journal'
export const HANDOVER_QUERY = 'carry'
export const segmentId = (run: string, leg: number): string => `${run}/${leg}`

/** A value as the journal's `encode` writes it. */
export type Encoded = string

export interface RunRequest {
  name: string
  source: LoopSource
  /** The texts of the files that it reaches, by path. */
  files: Record<string, string>
  settings: TravellingSettings
  vars: Encoded
  browser?: LoopNeeds
  /** It has steps that start at once within an item. */
  hasParallel: boolean
  budget?: Budget
  from?: string
  /** How many events fill a leg's history. */
  legEvents: number
  /** How long a worker may be silent before it counts as dead. */
  heartbeatMs: number
}

/** Where the steps of the run itself, or of one concurrent item, are done. */
export interface Placement {
  /** The worker's own task queue. */
  worker?: string
  /** That worker has files, a worktree or a page that later steps need. */
  isHeld?: boolean
  hasWorktree?: boolean
  /** The lanes that have had a task here, and have not left since. */
  guests?: string[]
  /** What a restarted worker needs to find them again, by what each is about. */
  records: Record<string, JournalRecord>
}

/** What one leg hands to the next, besides the journal. */
export interface Handover {
  sites: Record<string, Placement>
  /** How much is left of each time limit that the pause cut short. */
  deadlines: Record<string, number>
}

export interface SegmentStart {
  leg: number
  carry: Handover
}

export interface SegmentInput extends SegmentStart {
  run: string
  deliveries: Delivery[]
  from?: string
}

export type Event = [name: string, data: Record<string, unknown>]

export interface SegmentResult {
  /** The lines that it added. */
  journal: string
  log: Encoded
  status: 'completed' | 'failed' | 'cancelled' | 'suspended' | 'full'
  error?: string
  events: Event[]
  gates: Gate[]
  /** Those that `log` holds, for a client that prints it. */
  secrets?: string[]
  carry: Handover
}

/** What a worker is asked to do. `claim` only finds a worker, and `leave` closes an item's or the site's page. */
export type Task = Job | { kind: 'claim' | 'leave' }

export interface TaskInput {
  task: Task
  /** Unique among all runs. */
  placement: string
  /** Whether the lane is the site's own, and not an item that shares it. */
  isOwner: boolean
  path: string
  lane?: NestedLane
  /** Given where a task may read them. */
  vars?: Encoded
  /** A copy of the run's state, for a custom action. */
  state?: Encoded
  /** Those that the task may be in, each with its lane. */
  worktrees: [string, Worktree][]
  records: JournalRecord[]
  settings: TravellingSettings
  browser?: LoopNeeds
}

/** A task that fails still completes, so that Temporal repeats only what a dead worker had. */
export interface TaskResult {
  worker: string
  isHeld: boolean
  value?: Encoded
  error?: string
  /** The worker's own secrets that `value` or `error` holds, which nobody else could recognise. */
  secrets?: string[]
  records: JournalRecord[]
  events: Event[]
}
