import { UsageError } from './command.js'

const FORMATS = ['text', 'json', 'stream-json'] as const
export type Format = (typeof FORMATS)[number]

export const FORMAT_OPTION = {
  type: 'string',
  value: 'FORMAT',
  help: 'text (the default), json, or stream-json for one event a line',
} as const

export function formatOf({ json, 'output-format': named }: { json?: boolean; 'output-format'?: string }): Format {
  const format = FORMATS.find((it) => it === (named ?? (json ? 'json' : 'text')))
  if (!format) throw new UsageError(`--output-format must be text, json or stream-json, not "${named}"`)
  return format
}
