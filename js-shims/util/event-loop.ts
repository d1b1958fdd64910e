// The event loop, as Node has it. A page and a Temporal workflow each have a twin of this file.

import { AsyncResource } from 'node:async_hooks'
import { setMaxListeners } from 'node:events'

/** The caller's async context, to come back to later. */
export function asyncContext(): { runInAsyncScope(code: () => unknown): unknown } {
  return new AsyncResource('loop-sdk')
}

/** Calls `task` once the event loop has turned. */
export function nextTurn(task: () => void): void {
  setImmediate(task)
}

/** Lets any number of steps listen to a signal, with no warning of a leak. */
export function allowManyListeners(signal: AbortSignal): void {
  setMaxListeners(0, signal)
}
