import { join } from 'node:path'
import { randomName } from '../../js-shims/fs/files.js'
import type { RunStatus } from '../../js-shims/generated/engine.js'
import type { Scope } from '../../js-shims/run/scope.js'
import { fileSafe } from '../runtime/logger.js'
import { type LoopParts, type RunLog, type RunOptions, runLoop } from '../runtime/run.js'
import { deliver } from './checkpoints.js'

export type HandleStatus = RunStatus | 'running' | 'paused'

export interface RunHandle {
  readonly id: string
  readonly checkpointFile: string
  readonly status: HandleStatus
  /** The run's log. A paused run's status there is `cancelled`. */
  wait(): Promise<RunLog>
  cancel(): void
  /** Stops the run once the steps under way have ended. */
  pause(): void
  /** Goes on with a paused or suspended run, under a new handle. */
  resume(delivery?: { key: string; payload?: unknown }): RunHandle
}

/** `after` is the attempt that must end before this one starts. */
export function startInBackground(parts: LoopParts, options: RunOptions, after?: Promise<RunLog>): RunHandle {
  const id = `${fileSafe(parts.name)}-${Date.now()}-${randomName()}`
  const checkpointFile = options.checkpointFile || options.resumeFrom || join('.loop', `${id}.checkpoint.json`)
  let status: HandleStatus = 'running'
  let resumed = false
  let scope: Scope | undefined
  let wish: 'pause' | 'cancel' | undefined
  const obey = (): void => {
    if (scope && wish) scope.run.paused = true
    if (wish === 'cancel') scope?.abort()
  }

  const start = (): Promise<RunLog> =>
    runLoop(parts, { ...options, checkpointFile }, (started) => {
      scope = started
      obey()
    })
  // A run that ended before its pause took hold has nothing to resume.
  const log =
    after?.then((before) => (before.status === 'completed' || before.status === 'failed' ? before : start())) ?? start()
  const ended = log.then(
    (result) => {
      status = result.status === 'cancelled' && wish === 'pause' && !options.signal?.aborted ? 'paused' : result.status
      return result
    },
    (error: unknown) => {
      status = 'failed'
      throw error
    },
  )
  // Nobody need call `wait`.
  ended.catch(() => {})

  return {
    id,
    checkpointFile,
    get status(): HandleStatus {
      return status
    },
    wait: () => ended,
    cancel(): void {
      if (resumed || status === 'completed' || status === 'failed') return
      wish = 'cancel'
      if (status !== 'running') status = 'cancelled'
      obey()
    },
    pause(): void {
      if (status !== 'running' || wish) return
      wish = 'pause'
      status = 'paused'
      obey()
    },
    resume(delivery): RunHandle {
      if (resumed) throw new Error('Cannot resume: this handle has been resumed already, so use the one that it gave')
      if (status !== 'paused' && status !== 'suspended') throw new Error(`Cannot resume a run that is ${status}`)
      if (delivery) deliver(checkpointFile, delivery.key, delivery.payload)
      resumed = true
      return startInBackground(parts, { ...options, checkpointFile, resumeFrom: checkpointFile }, ended)
    },
  }
}
