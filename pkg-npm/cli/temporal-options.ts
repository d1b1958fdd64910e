import { UsageError } from './command.js'

export const TEMPORAL_OPTIONS = {
  temporal: { type: 'string', value: 'ADDRESS', help: 'Use the Temporal server at this host:port' },
  store: { type: 'string', value: 'DIR', help: 'For Temporal: the folder of large values, which its workers share' },
} as const

export const QUEUE_OPTION = {
  type: 'string',
  value: 'NAME',
  help: "Temporal's task queue: loop-sdk by default",
} as const
export const DETACH_OPTION = { type: 'boolean', help: "For Temporal: print the run's id, and do not wait" } as const

export interface TemporalFlags {
  temporal?: string
  store?: string
  queue?: string
  detach?: boolean
}

export function isOnTemporal(flags: TemporalFlags): boolean {
  const stray = (['store', 'queue', 'detach'] as const).find((name) => flags[name] !== undefined)
  if (flags.temporal === undefined && stray) throw new UsageError(`--${stray} needs --temporal`)
  return flags.temporal !== undefined
}
