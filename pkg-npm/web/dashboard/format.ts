// Amounts, in words.

import type { Trigger } from '../../client/client.js'

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const

/** In its largest unit and those below it, `most` in all. */
export function span(ms: number, most = 2): string {
  const first = UNITS.findIndex(([, size]) => ms >= size)
  if (first < 0) return `${Math.max(0, Math.round(ms))} ms`
  const parts = UNITS.map(([name, size], at) => [Math.floor((ms % (UNITS[at - 1]?.[1] ?? Infinity)) / size), name])
  return parts
    .slice(first, first + most)
    .filter(([count]) => count)
    .flat()
    .join(' ')
}

export function fromNow(ms: number): string {
  if (Math.abs(ms) < 1000) return 'now'
  return ms > 0 ? `in ${span(ms)}` : `${span(-ms, 1)} ago`
}

export const dollars = (amount: number): string => `$${amount.toFixed(amount > 0 && amount < 0.01 ? 4 : 2)}`

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`

export function cadence(trigger: Trigger): string {
  if (trigger.kind === 'interval') return `every ${span(trigger.everyMs, UNITS.length)}`
  return trigger.kind === 'cron' ? `${trigger.expression} ${trigger.timezone ?? ''}`.trim() : trigger.kind
}
