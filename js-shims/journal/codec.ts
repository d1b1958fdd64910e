// Values as JSON. What JSON would lose (bytes, maps, sets, errors, infinities) is tagged. A `Date` becomes its text, as in plain JSON.

import { errorMessage } from '../util/values.js'

export const TAG = '$loop'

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

/** As `encode`, but gives up early with undefined if the JSON would be longer than about `most` characters. */
export function encodeUpTo(most: number, value: unknown): string | undefined {
  let room = most
  const json = JSON.stringify(value, function (this: Record<string, unknown>, key, member) {
    if (room < 0) return undefined
    room -= key.length + 4 + (typeof member === 'string' ? member.length : 0)
    return room < 0 ? undefined : replacer.call(this, key, member)
  })
  return room < 0 ? undefined : (json ?? encode('it', value))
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
