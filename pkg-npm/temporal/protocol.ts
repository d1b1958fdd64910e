// The messages between the client, the workflows and the workers. They are JSON, and Temporal keeps them in its histories.
//
// In this folder a "worker" is a Temporal worker: a `loop-sdk worker` process. The coding agent that the rest of the
// project calls a worker appears here only as a job of the kind `worker`, which comments call a prompt.
//
// A run is a workflow that starts child workflows, its segments, one after another. A segment resumes the scheduler
// from the journal so far. It ends when the run ends, a gate waits, or its history is full. Each job that the scheduler
// asks for becomes a task, which is one activity.
//
// A segment and its tasks stay within one build of loop-sdk. Everything else here is also read by later builds, so it
// can only gain optional fields, unless `legacy.ts` learns to convert it.

import type { Budget, Job, LoopNeeds, LoopSource, Worktree } from '../../js-shims/generated/engine.js'
import type { Delivery } from '../../js-shims/journal/directory.js'
import type { Gate } from '../../js-shims/journal/effects-and-waits.js'
import type { RecordOf } from '../../js-shims/journal/records.js'
import type { TravellingSettings } from '../../js-shims/run/overlay.js'
import type { NestedLane } from '../../js-shims/run/scope.js'

export const RUN_WORKFLOW = 'loopSdkRun'
export const SEGMENT_WORKFLOW = 'loopSdkSegment'
export const APPROVAL_SIGNAL = 'approval'
export const EVENTS_QUERY = 'progress'
/** Any answer shows that a worker of the segment's build is running, and has handled the results so far. */
export const PING_QUERY = 'ping'
export const segmentId = (run: string, segment: number): string => `${run}/${segment}`

/** Runs use the queue that the user names. The other queues are named after it. */
export const DEFAULT_QUEUE = 'loop-sdk'
/** For segments, and for tasks that any worker may take. Only workers of that build poll it. */
export const buildQueue = (queue: string, build: string): string => `${queue}/build-${build}`
/** For `WatchActivities`, which any build may do. */
export const watchQueue = (queue: string): string => `${queue}/watch`
/** For tasks that only one worker may take. */
export const workerQueue = (worker: string): string => `${worker}/tasks`

/** A value as the journal's `encode` writes it. */
export type Encoded = string

/** What a run is started with. */
export interface RunRequest {
  name: string
  source: LoopSource
  /** The text of each `loop:` file that it uses, by path. */
  files: Record<string, string>
  settings: TravellingSettings
  vars: Encoded
  browser?: LoopNeeds
  /** The loop has a `parallel` step, so two tasks of one item can start at once. */
  hasParallel: boolean
  budget?: Budget
  from?: string
  /** How many events make a segment's history full. */
  segmentEvents: number
  /** How long a worker may be silent before it counts as dead. */
  heartbeatMs: number
}

/** Which worker does the steps of the run itself, or of one concurrent item. */
export interface Placement {
  worker?: string
  /** That worker has files, a worktree or a page that later steps need, so no other can take its place. */
  isHeld?: boolean
  hasWorktree?: boolean
  /** The lanes that have had a task here and have not ended. */
  activeLanes?: string[]
  /** The latest record of the scratch directory and of each page, from which a restarted worker finds them again. */
  records: Record<string, PlacementRecord>
}

export type PlacementRecord = RecordOf<'scratch' | 'page'>

/** What one segment passes to the next, besides the journal. */
export interface Handover {
  /** By lane. */
  placements: Record<string, Placement>
  /** How many milliseconds are left of each time limit that was running. */
  deadlines: Record<string, number>
}

export interface SegmentStart {
  /** Counted from 1, through all resumes. */
  segment: number
  handover: Handover
}

export interface SegmentInput extends SegmentStart {
  run: string
  /** The build of loop-sdk that runs it. */
  build: string
  /** Answers to gates. */
  deliveries: Delivery[]
  from?: string
}

export type Event = [name: string, data: Record<string, unknown>]

/** What a segment has added to the run. It is known even for a segment that was terminated. */
export interface SegmentWork {
  /** The lines that it added. */
  journal: string
  handover: Handover
  /** It ended before it put its `deliveries` in the journal. */
  hasUnreadDeliveries?: boolean
}

export interface SegmentResult extends SegmentWork {
  status: 'completed' | 'failed' | 'cancelled' | 'suspended' | 'full'
  log: Encoded
  error?: string
  events: Event[]
  gates: Gate[]
  /** The secrets in `log`, so that a client can mask them. */
  secrets?: string[]
}

/** What a running segment has changed since its last such entry. These are in its history, where any build can read them. */
export interface Progress {
  /** Counted from 0. */
  index: number
  lines: string[]
  /** By lane. Null for one that was deleted. */
  placements: Record<string, Placement | null>
  /** For each prompt, by the position of its `share` line in the segment's journal: whether it awaits its outcome. */
  openPrompts: Record<number, boolean>
  hasUnreadDeliveries: boolean
}

/** The activity of a prompt is named after the position of its `share` line. */
export const promptActivityId = (line: number, attempt: number): string => `prompt ${line} ${attempt}`
export const lineOfActivity = (id: string): number => Number(/^prompt (\d+) /.exec(id)?.[1])

/**
 * Joins a segment's lines, without the `share` lines of prompts that no worker began. A resume charges a prompt that
 * has no outcome its whole share of the budget, and these have cost nothing.
 */
export function journalWithout(lines: string[], unstarted: Set<number>): string {
  return lines.filter((_, position) => !unstarted.has(position)).join('')
}

export interface WatchActivities {
  /** Fails, and so is tried again, until the segment's build has no worker left. It then terminates the segment. */
  watchSegment(id: string, build: string, heartbeatMs: number): Promise<void>
  /** Gives the work of a segment that `watchSegment` terminated, and nothing for any other. */
  recoverSegment(id: string): Promise<SegmentWork | undefined>
}

export interface ProgressActivities {
  /** A local activity that gives its argument back, because Temporal writes that result in the history. */
  saveProgress(entry: Progress): Promise<Progress>
}

export interface TaskActivities {
  performTask(input: TaskInput): Promise<TaskResult>
}

/** The type of the failure from a worker that is stopping, or is of another build. It has not begun the task. */
export const REFUSED = 'Refused'

/** `claim` does nothing but find a free worker. `leave` closes what a lane has open on its worker. */
export type Task = Job | { kind: 'claim' } | { kind: 'leave' }

export interface TaskInput {
  /** A worker of another build might misread the rest, so it refuses the task. */
  build: string
  task: Task
  /** The run's id and the placement's lane. */
  placement: string
  /** False for an item that shares the placement of a lane around it. */
  isOwner: boolean
  path: string
  lane?: NestedLane
  /** Given only if the task may read them. */
  vars?: Encoded
  /** A copy of the run's state, for a custom action. */
  state?: Encoded
  /** The worktrees of its lane and of those around it, each with its lane. */
  worktrees: [string, Worktree][]
  records: PlacementRecord[]
  settings: TravellingSettings
  browser?: LoopNeeds
}

/** A task that fails still gives a result. Temporal therefore repeats only the tasks of a worker that died. */
export interface TaskResult {
  worker: string
  isHeld: boolean
  value?: Encoded
  error?: string
  /** The secrets in `value` or `error` that only this worker can recognise, as they come from its environment. */
  secrets?: string[]
  records: PlacementRecord[]
  events: Event[]
}
