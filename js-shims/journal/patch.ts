// A large value that changed a little is saved as a patch on its last record, so that growing costs only the growth.

import type { SavedText } from '../engine/state.js'
import { TAG } from './codec.js'

export type { SavedText }

/** Shorter JSON, and a shorter text, is always saved whole. */
const SHORTEST_JSON = 1024
export const SHORTEST_TEXT = 4096

/**
 * Keep `head` characters at the start of the value in record `base` and `tail` at its end, and put `text` between them.
 * A `patch` counts in the value's JSON, and a `text-patch` in the value itself, which is text.
 */
export interface Patch {
  [TAG]: 'patch' | 'text-patch'
  base: number
  head: number
  tail: number
  text: string
}

export function isPatch(json: unknown): json is Patch {
  const tag = (json as Partial<Patch> | null)?.[TAG]
  return tag === 'patch' || tag === 'text-patch'
}

/** Undefined if it would not be much smaller than the value. */
export function makePatch({ text, isJson }: SavedText, base: SavedText): Patch | undefined {
  if (text.length < (isJson ? SHORTEST_JSON : SHORTEST_TEXT) || isJson !== base.isJson) return undefined
  const [before, most] = [base.text, Math.min(text.length, base.text.length)]
  const head = sharedLength(most, (from, to) => text.slice(from, to) === before.slice(from, to))
  const fromEnd = (whole: string, from: number, to: number): string =>
    whole.slice(whole.length - to, whole.length - from)
  const tail = sharedLength(most - head, (from, to) => fromEnd(text, from, to) === fromEnd(before, from, to))
  if (head + tail < text.length / 2) return undefined
  const tag = isJson ? 'patch' : 'text-patch'
  return { [TAG]: tag, base: base.seq, head, tail, text: text.slice(head, text.length - tail) }
}

/** Bisects, since comparing slices is far quicker than comparing characters. */
function sharedLength(most: number, agree: (from: number, to: number) => boolean): number {
  let [known, bound] = [0, most]
  while (known < bound) {
    const middle = Math.ceil((known + bound) / 2)
    if (agree(known, middle)) known = middle
    else bound = middle - 1
  }
  return known
}

export function applyPatch(base: SavedText, patch: Patch, seq: number): SavedText {
  const isJson = patch[TAG] === 'patch'
  // Format 1 patched the JSON of a text too.
  const before: string = isJson === base.isJson ? base.text : isJson ? JSON.stringify(base.text) : JSON.parse(base.text)
  return { seq, isJson, text: before.slice(0, patch.head) + patch.text + before.slice(before.length - patch.tail) }
}
