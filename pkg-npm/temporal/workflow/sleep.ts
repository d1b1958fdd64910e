import * as temporal from '@temporalio/workflow'

const LONGEST_TIMER_MS = 100 * 365 * 86_400_000

/**
 * Resolves after `ms`, or as soon as the signal aborts. It does not use the sandbox's `setTimeout`, whose `clearTimeout`
 * can cancel a timer of another workflow on the same worker.
 */
export async function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  if (ms <= 0 || signal?.aborted) return
  await cancelOnAbort(signal, () => temporal.sleep(Math.min(ms, LONGEST_TIMER_MS))).catch(() => {})
}

/** Cancels the timers and activities that `start` begins, if the signal aborts before they end. */
export async function cancelOnAbort<T>(signal: AbortSignal | undefined, start: () => Promise<T>): Promise<T> {
  const scope = new temporal.CancellationScope()
  const cancel = (): void => scope.cancel()
  signal?.addEventListener('abort', cancel)
  try {
    return await scope.run(start)
  } finally {
    signal?.removeEventListener('abort', cancel)
  }
}
