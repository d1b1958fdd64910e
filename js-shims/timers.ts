import { platform } from './platform.js'

/** A longer `setTimeout` fires at once. This is 24 days. */
export const LONGEST_TIMEOUT_MS = 2 ** 31 - 1
const BREATH_EVERY_MS = 20

/** Resolves after `ms`, or as soon as the signal aborts. */
export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    let timer: ReturnType<typeof setTimeout> | undefined
    const finish = (): void => {
      clearTimeout(timer)
      signal.removeEventListener('abort', finish)
      resolve()
    }
    const wait = (left: number): void => {
      const next = left > LONGEST_TIMEOUT_MS ? () => wait(left - LONGEST_TIMEOUT_MS) : finish
      timer = setTimeout(next, Math.min(left, LONGEST_TIMEOUT_MS))
    }
    if (signal.aborted) return finish()
    signal.addEventListener('abort', finish)
    wait(ms)
  })
}

let lastBreath = Date.now()
let breath: Promise<void> | undefined

/** Now and then, a promise that lets the event loop turn. Every run and lane waits on the same one. */
export function breathe(): Promise<void> | undefined {
  if (Math.abs(Date.now() - lastBreath) < BREATH_EVERY_MS) return undefined
  breath ??= new Promise((resolve) =>
    platform.nextTurn(() => {
      lastBreath = Date.now()
      breath = undefined
      resolve()
    }),
  )
  return breath
}
