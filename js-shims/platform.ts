// All that a run takes from Node. The browser build has `platform.web.ts` in its place, and a Temporal workflow
// fills that one in with activities.

import { AsyncResource } from 'node:async_hooks'
import { setMaxListeners } from 'node:events'
import { existsSync } from 'node:fs'
import type { ErrandJob, OnSuccess, Outcome, ShellJob, ShellOutcome, WorkerJob } from './generated/engine.js'
import { readLoopText } from './loop-text.js'
import type { RunServices } from './run-services.js'
import type { Lane, Scope } from './scope.js'
import { Scratch } from './scratch.js'
import type { Driver } from './work.js'
import { resolveWorkdir } from './workdir.js'

export interface Platform {
  /** The caller's async context, to come back to later. */
  asyncContext(): { runInAsyncScope(code: () => unknown): unknown }
  /** Calls `task` once the event loop has turned. */
  nextTurn(task: () => void): void
  /** Lets any number of steps listen to it, with no warning of a leak. */
  share(signal: AbortSignal): void
  cwd(): string
  resolveWorkdir(cwd: string, workdir: string): string
  readLoop(path: string): string | Promise<string>
  /** In place of plain timers, for a wait and for a time limit. */
  sleep?(ms: number, signal: AbortSignal): Promise<void>
  deadline?(scope: Scope, ms: number): Promise<void>
  hasDirectory(path: string): boolean
  scratch(): Pick<Scratch, keyof Scratch>
  work(scope: Scope, job: WorkerJob, drive: Driver | undefined): Promise<Outcome>
  shell(scope: Scope, job: ShellJob): Promise<ShellOutcome>
  perform(scope: Scope, job: ErrandJob): Promise<unknown>
  joinLane(scope: Scope, lane: Lane): Promise<void>
  /** An item has ended. Only a platform that keeps something for each has this. */
  leaveLane?(scope: Scope, hasSucceeded: boolean): Promise<void>
  /** Told of each run as it is set up. */
  begin?(run: RunServices): void
  checkOnSuccess(scope: Scope, directory: string, onSuccess: OnSuccess): Promise<void>
  finishRun(scope: Scope, onSuccess: OnSuccess, loopName: string): Promise<void>
}

export const platform: Platform = {
  asyncContext: () => new AsyncResource('loop-sdk'),
  nextTurn: (task) => setImmediate(task),
  share: (signal) => setMaxListeners(0, signal),
  cwd: () => process.cwd(),
  resolveWorkdir,
  readLoop: readLoopText,
  hasDirectory: existsSync,
  scratch: () => new Scratch(),
  work: async (scope, job, drive) => (await import('./work.js')).work(scope, job, drive),
  shell: async (scope, job) => (await import('./shell.js')).runShell(scope, job),
  perform: async (scope, job) => (await import('./errand.js')).perform(scope, job),
  joinLane: async (scope, lane) => (await import('./worktree/enter.js')).joinLane(scope, lane),
  checkOnSuccess: async (_, ...what) => (await import('./worktree/finish.js')).checkOnSuccess(...what),
  finishRun: async (...what) => (await import('./worktree/finish.js')).finishRun(...what),
}
