// What the server takes and gives. Times are ISO 8601 text.

import type { DescribedStep } from '../../js-shims/generated/engine.js'

export interface Stage {
  name: string
  /** `plan`, `build`, or one of the project's own. */
  agent: string
  objective: string
  model?: string
  tokenBudget?: number
}

export type Trigger =
  | { kind: 'manual' }
  | { kind: 'interval'; everyMs: number }
  /** The time zone is an IANA name. Default: the server's. */
  | { kind: 'cron'; expression: string; timezone?: string }
  | { kind: 'webhook' }

export interface WorktreeOptions {
  /** For the worktree's directory. Default: the loop's. */
  name?: string
  /** Each run continues it. Without one, each run has a branch of its own. */
  branch?: string
  /** The repo. Default: the client's directory. */
  directory?: string
}

/** It has either `stages` or `file`. */
export interface LoopInput {
  name: string
  description?: string
  stages?: Stage[]
  /** A `.loop` file or a flow, relative to the client's directory. Each run reads it afresh. */
  file?: string
  vars?: Record<string, unknown>
  /** For the stages that name none. */
  model?: string
  /** Default: manual. */
  trigger?: Trigger
  maxRuns?: number
  /** Default: one hour. */
  timeoutMs?: number
  /** In dollars, for each run. */
  maxCost?: number
  worktree?: boolean | WorktreeOptions
  createPR?: boolean
  sandbox?: boolean
  /** Left out, a new loop is enabled and an old one stays as it is. */
  enabled?: boolean
}

export interface LoopDefinition extends Omit<LoopInput, 'enabled'> {
  trigger: Trigger
  timeoutMs: number
}

export interface StageList extends LoopDefinition {
  stages: Stage[]
}

export interface ScheduledLoop extends LoopDefinition {
  id: string
  directory: string
  /** Pausing clears it. */
  enabled: boolean
  /** How many runs count towards `maxRuns`. */
  runCount: number
  nextRunAt: string | null
  lastRun: Run | null
  createdAt: string
  updatedAt: string
  /** The webhook's secret, given only by the call that makes it. */
  secret?: string
}

/** A run is `suspended` at a gate, `interrupted` if its process died, and `skipped` if it stands for missed ticks. */
export type RunStatus =
  'queued' | 'running' | 'suspended' | 'completed' | 'failed' | 'cancelled' | 'interrupted' | 'skipped' | 'unreadable'

export interface Run {
  id: string
  /** Null for a run that the CLI started. */
  loopID: string | null
  /** The loop's name. */
  loop: string
  directory: string
  trigger: Trigger['kind'] | 'cli'
  status: RunStatus
  createdAt: string
  startedAt?: string
  finishedAt?: string
  costUsd: number
  error?: string
  failedStep?: string
  failedItems?: number
  limitReached?: boolean
  branch?: string
  pullRequest?: string
  sessionID?: string
  /** How many ticks in a row a `skipped` run stands for. */
  ticks?: number
}

/** A line of `run --output-format stream-json`. */
export interface RunEvent {
  type: string
  at: string
  path?: string
  [field: string]: unknown
}

export interface RunStep {
  path: string
  status: string
  durationMs?: number
  costUsd: number
  prompts: string[]
  output: string
  error?: string
}

export interface Approval {
  runID: string
  loop: string
  key: string
  question?: string
  askedAt: string
}

/** Long texts are cut, and only the last 1,000 steps and events are given. `loop-sdk show` has every step whole. */
export interface RunDetail extends Run {
  /** The steps of the loop's file as it stands now. */
  graph: DescribedStep[]
  steps: RunStep[]
  events: RunEvent[]
  approvals: Approval[]
}

/** What the runs that were created in one hour have cost. */
export interface HourlyCost {
  at: string
  costUsd: number
  runs: number
}

/** `ready` comes first, and from then on nothing is missed. */
export type ServerEvent =
  | { type: 'ready' }
  | { type: 'loop'; loopID: string }
  | { type: 'run'; run: Run }
  | { type: 'progress'; runID: string; event: RunEvent }

export interface Draft extends StageList {
  /** What the drafting cost. Saving the draft ignores it. */
  costUsd: number
}

export interface ApiError {
  name: 'NotFound' | 'ValidationError' | 'Unauthorized' | 'Forbidden' | 'Busy' | 'ServerError' | 'Unreachable'
  data: { message: string }
}

export type Result<Data> = { data: Data; error: undefined } | { data: undefined; error: ApiError }
