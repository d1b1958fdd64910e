import type * as engine from '../../js-shims/generated/engine.js'
import type { WorktreeCreatedEvent } from '../../js-shims/generated/engine.js'

export type {
  CheckpointSavedEvent,
  ItemEvent,
  LogEvent,
  LoopCompleteEvent,
  LoopStartEvent,
  LoopSuspendEvent,
  StepCompleteEvent,
  StepStartEvent,
  UsageEvent,
} from '../../js-shims/generated/engine.js'

export type StepErrorEvent = engine.StepFailure & { error: Error }
export type StepRetryEvent = engine.StepRetry & { error: Error }
export type StepSkipEvent = engine.StepSkipEvent & { error?: Error }
export type AgentActivityEvent = engine.Activity & { path: string }

interface StepEvents {
  start: engine.StepStartEvent
  complete: engine.StepCompleteEvent
  error: StepErrorEvent
  skip: StepSkipEvent
  retry: StepRetryEvent
}

/** `step:*` is about a loop's own top-level steps, and `substep:*` about those inside them, at any depth. */
export type LoopEvents = { [Phase in keyof StepEvents as `${'step' | 'substep'}:${Phase}`]: StepEvents[Phase] } & {
  'loop:start': engine.LoopStartEvent
  'loop:complete': engine.LoopCompleteEvent
  'loop:suspend': engine.LoopSuspendEvent
  'checkpoint:saved': engine.CheckpointSavedEvent
  'worktree:created': WorktreeCreatedEvent
  'item:start': engine.ItemEvent
  'item:complete': engine.ItemEvent
  'item:error': engine.ItemEvent & { error: Error }
  log: engine.LogEvent & { data?: unknown }
  usage: engine.UsageEvent
  agent: AgentActivityEvent
}
