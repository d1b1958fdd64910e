// What JS values are, and how they read as text.

export function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** Objects are compact JSON, bytes are `[binary N bytes]`, and null is empty. */
export function toText(value: unknown): string {
  if (typeof value === 'string') return value
  if (value == null) return ''
  if (value instanceof Uint8Array) return binary(value)
  return typeof value === 'object' ? (toJson(value) ?? '') : String(value)
}

/** JSON in which bytes and big integers are text. */
export function toJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, replacer, indent)
}

function replacer(this: Record<string, unknown>, key: string, value: unknown): unknown {
  // A Buffer's `toJSON` has already turned `value` into a list of numbers.
  const original = this[key]
  if (original instanceof Uint8Array) return binary(original)
  return typeof value === 'bigint' ? String(value) : value
}

function binary(bytes: Uint8Array): string {
  return `[binary ${bytes.length} bytes]`
}

export function errorMessage(thrown: unknown): string {
  const message = (thrown as { message?: unknown } | null | undefined)?.message
  if (typeof message === 'string') return message || String(thrown)
  return toText(thrown) || String(thrown)
}

/** What handlers and listeners get when a step throws something that is not an error. */
export function toError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(errorMessage(thrown), { cause: thrown })
}
