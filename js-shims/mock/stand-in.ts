// The place between the scheduler and the world, where a call can be answered for free or written down.

import type { ErrandJob, Outcome, ShellJob, ShellOutcome, WorkerJob } from '../generated/engine.js'
import type { Scope } from '../scope.js'
import type { Call } from './answers.js'

/** Each method gets the call as `real`, and makes it or does not. */
export interface StandIn {
  /** Whether it keeps the run from the world. Such a run also skips its waits. */
  readonly free: boolean
  /** The first call that it could not answer. That fails the run, even if the step may be skipped. */
  readonly missing?: Error
  work(scope: Scope, job: WorkerJob, real: () => Promise<Outcome>): Promise<Outcome>
  shell(scope: Scope, job: ShellJob, real: () => Promise<ShellOutcome>): Promise<ShellOutcome>
  perform(scope: Scope, job: ErrandJob, real: () => Promise<unknown>): Promise<unknown>
  /** A custom action or an effect. */
  act(scope: Scope, action: string, real: () => unknown): Promise<unknown>
}

export function workCall({ path }: Scope, { worker, system, prompt }: WorkerJob): Call {
  return { path, action: worker, text: system === null ? prompt : `[system]\n${system}\n[prompt]\n${prompt}` }
}

export function shellCall({ path }: Scope, { shown, stdin }: ShellJob): Call {
  return { path, action: 'shell', text: stdin === null ? shown : `${shown}\n[stdin]\n${stdin}` }
}

export function errandCall({ path }: Scope, { action, text, selector }: ErrandJob): Call {
  return { path, action, text: text ?? selector ?? '' }
}

/** What a mock or an expectation may call a step, the most exact first: `a[2]/b`, `a/b` and `b`. */
export function keysOf(path: string): string[] {
  const bare = path.replaceAll(/\[\d+\](?=\/|$)/g, '')
  return [path, bare, bare.slice(bare.lastIndexOf('/') + 1)]
}
