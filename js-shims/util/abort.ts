import { allowManyListeners } from './event-loop.js'

/** A signal that `parent` also aborts, until `release` is called. Any number of steps may listen to it. */
export function followSignal(parent: AbortSignal): { signal: AbortSignal; abort(): void; release(): void } {
  const controller = new AbortController()
  allowManyListeners(controller.signal)
  const follow = (): void => controller.abort(parent.reason)
  if (parent.aborted) follow()
  else parent.addEventListener('abort', follow, { once: true })
  return {
    signal: controller.signal,
    abort: () => controller.abort(),
    release: () => parent.removeEventListener('abort', follow),
  }
}
