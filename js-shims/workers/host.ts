import type { Activity, LaunchContext } from '../generated/engine.js'
import type { Secrets } from '../secrets/secrets.js'

/** What a worker's driver gets besides its job: the parts of the run that are not plain data. */
export interface WorkerHost {
  /** On abort, the driver ends the worker's processes, waits for them, and reports `cancelled`. */
  readonly signal: AbortSignal
  /** Where the run started. A relative workdir is relative to this. */
  readonly cwd: string
  /** The workdir as written, outside any worktree, or else where the run started. Absolute. */
  readonly origin: string
  /** The part of the launch context that comes from the run. */
  readonly runContext: Pick<LaunchContext, 'sandbox' | 'conversationId' | 'isConcurrent' | 'projects'>
  /** The run's. The driver adds those that it gives the worker. */
  readonly secrets: Secrets
  /** The run's private directory, created on first use. */
  scratch(): string
  /** The MCP endpoint of the session's browser, if it has one. */
  readonly browserUrl: string | null
  /** A JPEG of the session's page. Empty if there is no page. */
  screenshot(): Promise<Uint8Array>
  /** Call this before giving the child its task, so that a resume can end it if it outlives a crash. */
  started(child: { pid: number; mark: string }, privateDirectory?: string): void
  /** Never rejects. The driver awaits it, so that events stay in order. */
  report(activity: Activity): Promise<void>
}
