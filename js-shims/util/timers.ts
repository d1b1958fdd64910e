import { nextTurn } from './event-loop.js'

/** A longer `setTimeout` fires at once. This is 24 days. */
export const LONGEST_TIMEOUT_MS = 2 ** 31 - 1
const BREATH_EVERY_MS = 20
const LATE_MS = 100
const CATCH_UP_MS = 250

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

let catchingUp: Promise<void> | undefined

/**
 * Await this before acting on a time limit that was due at `dueAt`. If its timer fired late, this process was stopped
 * or busy, and work may have ended unheard. That work gets a moment to report, in which no step starts.
 */
export function catchUp(dueAt: number): Promise<void> | undefined {
  if (Date.now() - dueAt < LATE_MS) return catchingUp
  catchingUp ??= new Promise<void>((resolve) => setTimeout(() => nextTurn(resolve), CATCH_UP_MS)).then(() => {
    catchingUp = undefined
  })
  return catchingUp
}

/** As `sleep`, for a time limit. */
export async function deadline(ms: number, signal: AbortSignal): Promise<void> {
  const dueAt = Date.now() + ms
  await sleep(ms, signal)
  if (!signal.aborted) await catchUp(dueAt)
}

let lastBreath = Date.now()
let breath: Promise<void> | undefined

/** Now and then, a promise that lets the event loop turn. Every run and lane waits on the same one. */
export function breathe(): Promise<void> | undefined {
  if (!catchingUp && Math.abs(Date.now() - lastBreath) < BREATH_EVERY_MS) return undefined
  breath ??= new Promise((resolve) => {
    const resume = (): void => {
      // The turn after catching up lets the time limits that waited for it act first.
      if (catchingUp) return void catchingUp.then(() => nextTurn(resume))
      lastBreath = Date.now()
      breath = undefined
      resolve()
    }
    nextTurn(resume)
  })
  return breath
}
