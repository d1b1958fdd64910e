import type { Ended, History, RunSummary, Worktree } from '../generated/engine.js'
import type { Scope } from '../run/scope.js'
import type { RunDirectory } from './directory.js'
import type { EffectsAndWaits } from './effects-and-waits.js'
import type { Journal } from './journal.js'

export type Stopped = RunSummary & { finishedAt: string; worktree?: Worktree }

/** Where a durable run is kept: a checkpoint file, or the CLI's history. Whoever opens one holds its lock. */
export interface Store {
  readonly journal: Journal
  readonly directory: Pick<RunDirectory, 'drain'>
  readonly history: History
  readonly effectsAndWaits: EffectsAndWaits
  /** The file that `checkpoint:saved` names. */
  readonly checkpoint?: string
  /** Called when the last step has ended. */
  end(scope: Scope, ended: Ended): void
  /** Called whatever has happened. A run that could not start has no log. */
  close(log: Stopped | undefined): void
}
