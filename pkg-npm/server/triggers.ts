import { errorMessage } from '../../js-shims/util/values.js'
import type { Trigger } from '../client/types.js'
import { HttpError } from './errors.js'

/** A trigger's first tick after `now`, or null. An interval counts from the tick `last`. Throws for a bad trigger. */
export type NextTick = (trigger: Trigger, now: number, last?: number) => number | null

export async function loadTriggers(): Promise<NextTick> {
  const { Cron } = await import('croner')
  return (trigger, now, last = now) => {
    if (trigger.kind === 'interval') return now + trigger.everyMs - ((now - last) % trigger.everyMs)
    if (trigger.kind !== 'cron') return null
    const { expression, timezone } = trigger
    try {
      new Intl.DateTimeFormat('en', { timeZone: timezone })
    } catch {
      throw new HttpError(400, `trigger.timezone: "${timezone}" is not a time zone, such as America/New_York`)
    }
    try {
      return new Cron(expression, { timezone }).nextRun(new Date(now))?.getTime() ?? null
    } catch (error) {
      throw new HttpError(400, `trigger.expression: ${errorMessage(error).replace(/^Cron\w+: /, '')}`)
    }
  }
}
