// Values as JSON. What JSON would lose (bytes, maps, sets, errors, infinities) is tagged. A `Date` becomes its text, as in plain JSON.

import { errorMessage } from '../util/values.js'

const TAG = '$loop'

type Tagged = { [TAG]: string; value: never }

/** JSON's own form of a Buffer, which checkpoints of loop-sdk 0.7.1 hold. */
function isBufferJson(value: object): value is { data: number[] } {
  return 'type' in value && value.type === 'Buffer' && 'data' in value && Array.isArray(value.data)
}

function replacer(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key]
  if (typeof value === 'number' && !Number.isFinite(value)) return { [TAG]: 'number', value: String(value) }
  if (typeof original !== 'object' || original === null) return value
  if (original instanceof Uint8Array) {
    const base64 = Buffer.from(original.buffer, original.byteOffset, original.length).toString('base64')
    return { [TAG]: Buffer.isBuffer(original) ? 'buffer' : 'bytes', value: base64 }
  }
  if (original instanceof ArrayBuffer || ArrayBuffer.isView(original))
    throw new Error('of binary types, only Buffer and Uint8Array can be')
  if (original instanceof Error)
    return { [TAG]: 'error', value: { ...original, name: original.name, message: original.message } }
  if (original instanceof Map) return { [TAG]: 'map', value: [...original] }
  if (original instanceof Set) return { [TAG]: 'set', value: [...original] }
  const looksTagged = typeof value === 'object' && value !== null && (TAG in value || isBufferJson(value))
  return looksTagged ? { [TAG]: 'object', value: Object.entries(value) } : value
}

function reviver(_key: string, json: unknown): unknown {
  if (typeof json !== 'object' || json === null) return json
  if (isBufferJson(json)) return Buffer.from(json.data)
  const { [TAG]: tag, value } = json as Tagged
  if (tag === 'buffer') return Buffer.from(value, 'base64')
  if (tag === 'bytes') return new Uint8Array(Buffer.from(value, 'base64'))
  if (tag === 'number') return Number(value)
  if (tag === 'error') return Object.assign(new Error(), value)
  if (tag === 'map') return new Map(value)
  if (tag === 'set') return new Set(value)
  if (tag === 'object') return Object.fromEntries(value)
  return tag === 'undefined' ? undefined : json
}

/** Throws for a BigInt or a cycle, naming `what` holds it. */
export function encode(what: string, value: unknown): string {
  try {
    return JSON.stringify(value, typeof value === 'string' ? undefined : replacer) ?? `{"${TAG}":"undefined"}`
  } catch (error) {
    throw new TypeError(`${what} cannot be saved: ${errorMessage(error).split('\n')[0]}`, { cause: error })
  }
}

export function decode(text: string): unknown {
  return JSON.parse(text, text.includes(`"${TAG}"`) || text.includes('"Buffer"') ? reviver : undefined)
}

/** The value of JSON that has been parsed already, as part of a larger document. */
export function revive(json: unknown): unknown {
  return typeof json === 'object' ? decode(JSON.stringify(json)) : json
}

/** An object's members as JSON to put in a larger document, less those that cannot be saved. */
export function encodeMembers(members: Iterable<[string, unknown]>): Record<string, unknown> {
  const encoded = [...members].flatMap(([key, value]) => {
    try {
      return value === undefined || typeof value === 'function' ? [] : [[key, JSON.parse(encode(key, value))]]
    } catch {
      return []
    }
  })
  return Object.fromEntries(encoded)
}

/** The change from an earlier text: keep its `head` and `tail`, and put `text` between them. */
export interface Patch {
  [TAG]: 'patch'
  base: number
  head: number
  tail: number
  text: string
}

export function isPatch(json: unknown): json is Patch {
  return (json as Partial<Patch> | null)?.[TAG] === 'patch'
}

/** `text` itself, or a patch on record `base` if that is much smaller, so that a growing list costs its growth. */
export function shorten(text: string, before: string, base: number): string {
  if (text.length < 1024) return text
  const head = sharedLength(
    Math.min(text.length, before.length),
    (from, to) => text.slice(from, to) === before.slice(from, to),
  )
  const fromEnd = (whole: string, from: number, to: number): string =>
    whole.slice(whole.length - to, whole.length - from)
  const room = Math.min(text.length, before.length) - head
  const tail = sharedLength(room, (from, to) => fromEnd(text, from, to) === fromEnd(before, from, to))
  if (head + tail < text.length / 2) return text
  return JSON.stringify({
    [TAG]: 'patch',
    base,
    head,
    tail,
    text: text.slice(head, text.length - tail),
  } satisfies Patch)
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

export function applyPatch(before: string, { head, tail, text }: Patch): string {
  return before.slice(0, head) + text + before.slice(before.length - tail)
}
