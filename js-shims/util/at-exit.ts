// Clean-up that must happen even if this process exits, or dies of a signal, in the middle of a step.

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

const pending = new Set<() => void>()

function runAll(): void {
  for (const cleanUp of pending) cleanUp()
  pending.clear()
  listen('off')
}

/** The widely used signal-exit package also acts only when it is alone, so each would wait for the other. */
function passiveListeners(): number {
  const emitters = [
    Reflect.get(globalThis, Symbol.for('signal-exit emitter')),
    Reflect.get(process, '__signal_exit_emitter__'),
  ]
  return emitters.reduce((sum, emitter) => sum + (emitter?.count ?? 0), 1)
}

/** A program with a handler of its own decides what a signal means. Any other dies of it, as it would without us. */
function onSignal(signal: NodeJS.Signals): void {
  if (process.listenerCount(signal) > passiveListeners()) return
  runAll()
  process.kill(process.pid, signal)
}

/** Ours go first, while a `once` listener can still be counted. */
function listen(method: 'prependListener' | 'off'): void {
  const emitter: NodeJS.EventEmitter = process
  emitter[method]('exit', runAll)
  for (const signal of SIGNALS) emitter[method](signal, onSignal)
}

/** Has `cleanUp`, which must be synchronous, run when the process ends. Returns the function that calls that off. */
export function atExit(cleanUp: () => void): () => void {
  if (pending.size === 0) listen('prependListener')
  pending.add(cleanUp)
  return () => {
    if (pending.delete(cleanUp) && pending.size === 0) listen('off')
  }
}
