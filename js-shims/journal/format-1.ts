// Records of format 1 have no checksum, so their fields are checked instead. This list never grows.

import { isMap } from '../util/values.js'
import type { Numbered } from './records.js'

type Fields = Record<string, unknown>

const KINDS: unknown[] = ['plain', 'worker', 'action', 'gate', 'function', 'group', 'try', 'item', 'file']
const STATUSES: unknown[] = ['ok', 'skipped', 'recovered', 'error', 'unfinished', 'forgotten']

const isText = (value: unknown): value is string => typeof value === 'string'
const hasWrites = ({ writes = {}, changed = {} }: Fields): boolean => isMap(writes) && isMap(changed)
const isKeyed = ({ key, record }: Fields): boolean => isText(key) && isMap(record)
const isStep = ({ id, path, kind, status, definition, inputs, durationMs }: Fields): boolean =>
  [id, path, definition ?? '', inputs ?? ''].every(isText) &&
  KINDS.includes(kind) &&
  STATUSES.includes(status) &&
  typeof (durationMs ?? 0) === 'number'

/** Whether a record has what a resume reads from it. */
const TYPES: Record<string, (fields: Fields) => boolean> = {
  start: ({ format }) => format === 1,
  stop: ({ usage }) => isMap(usage),
  step: (fields) => isStep(fields) && hasWrites(fields),
  edit: (fields) => isText(fields.after) && hasWrites(fields),
  release: ({ key }) => isText(key),
  effect: isKeyed,
  wait: isKeyed,
  prompt: () => true,
  share: ({ share }) => isMap(share),
  usage: ({ usage }) => isMap(usage),
  child: ({ process }) => isMap(process),
  scratch: () => true,
  worktree: ({ tree }) => isMap(tree),
  page: () => true,
}

/** The line that opens a checkpoint's journal has no number. */
export function isFormat1Record(json: unknown): json is Numbered {
  if (!isMap(json) || !isText(json.type) || !Object.hasOwn(TYPES, json.type)) return false
  const { type, seq } = json as unknown as Numbered
  return (type === 'start' || (seq > 0 && seq === seq >>> 0)) && TYPES[type]?.(json) === true
}
