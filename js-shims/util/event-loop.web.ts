// `event-loop.ts` for a page.

export function asyncContext(): { runInAsyncScope(code: () => unknown): unknown } {
  return { runInAsyncScope: (code) => code() }
}

/** A timer would be held back for a second or more in a hidden tab. */
export function nextTurn(task: () => void): void {
  const { port1, port2 } = new MessageChannel()
  port1.onmessage = () => {
    port1.close()
    task()
  }
  port2.postMessage(null)
}

/** Only Node counts listeners, and it loads this build in tests and on servers. */
export function allowManyListeners(signal: AbortSignal): void {
  globalThis.process?.getBuiltinModule?.('events').setMaxListeners(0, signal)
}
