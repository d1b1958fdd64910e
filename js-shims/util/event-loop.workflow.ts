// `event-loop.ts` for Temporal's workflow sandbox.

export function asyncContext(): { runInAsyncScope(code: () => unknown): unknown } {
  return { runInAsyncScope: (code) => code() }
}

export function nextTurn(task: () => void): void {
  void Promise.resolve().then(task)
}

/** The sandbox's signals are Node's, without the module that would lift their limit of ten listeners. */
export function allowManyListeners(signal: AbortSignal): void {
  const limit = Object.getOwnPropertySymbols(signal).find((it) => it.description === 'events.maxEventTargetListeners')
  if (limit) Object.assign(signal, { [limit]: 0 })
}
