// The `timeout`s of a run's steps and of the loop itself. One that is running when a segment ends continues in the next
// with the time that it had left. The wait between the two segments does not count.

import type { Scope } from '../../../js-shims/run/scope.js'
import type { Handover } from '../protocol.js'
import { sleep } from './sleep.js'

export class TimeLimits {
  /** The time left that the previous segment handed over, until the try that it belongs to has used it. */
  readonly #inherited: Map<string, number>
  /** The time left of the limits that this segment's end interrupted. */
  readonly #interrupted = new Map<string, number>()
  /** For each running limit, the function that ends it and when that is due. */
  readonly #running = new Map<() => void, number>()

  constructor(inherited: Handover['deadlines']) {
    this.#inherited = new Map(Object.entries(inherited))
  }

  /** Resolves when the time is up. The scheduler aborts the scope when the work has ended. */
  start({ run, path, signal }: Scope, ms: number): Promise<void> {
    const key = `${ms} ${path}`
    const [began, left] = [Date.now(), Math.min(ms, this.#inherited.get(key) ?? ms)]
    return new Promise((resolve) => {
      const expire = (): void => {
        this.#inherited.delete(key)
        resolve()
      }
      this.#running.set(expire, began + left)
      signal.addEventListener('abort', () => {
        this.#running.delete(expire)
        const used = Date.now() - began
        // A try that is replayed from the journal takes no time. It must not use up the time that was handed over.
        if (used > 0) this.#inherited.delete(key)
        if (run.paused) this.#interrupted.set(key, left - used)
      })
      void sleep(Math.max(1, left), signal).then(resolve)
    })
  }

  /** Ends the limits that are due. Temporal's timers can be a second late, and no new step may start in that second. */
  expireOverdue(): void {
    for (const [expire, due] of this.#running) if (due <= Date.now()) expire()
  }

  toHandover(): Handover['deadlines'] {
    return Object.fromEntries([...this.#inherited, ...this.#interrupted])
  }
}
