import { withEngine } from '../../js-shims/engine/engine.js'
import type { Backoff } from '../../js-shims/generated/engine.js'
import { sleep } from '../../js-shims/util/timers.js'
import type { Plugin } from './loop.js'

export interface RetryPluginOptions {
  /** How many times a step is tried, the first time included. */
  attempts?: number
  /** In milliseconds. */
  delay?: number
  backoff?: Backoff
  retryIf?: (error: Error) => boolean
}

/** Tries any top-level step again when it fails. */
export function RetryPlugin(options: RetryPluginOptions = {}): Plugin {
  const { attempts = 3, delay = 1000, backoff = 'flat', retryIf } = options
  const failures = new WeakMap<object, number>()
  return {
    name: 'retry',
    hooks: {
      async onStepError(error, step, ctx): Promise<boolean> {
        const failed = (failures.get(step) ?? 0) + 1
        failures.set(step, failed)
        if (failed >= attempts || (retryIf && !retryIf(error))) return false
        const ms = withEngine((engine) => engine.backoffDelay(delay, backoff, failed))
        await sleep(ms, ctx.signal)
        return true
      },
    },
  }
}
