// Changing every text inside a value, without touching the value itself.

/** A shorter number cannot hold a secret. */
const LEAST_NUMBER = 1e7
const DEEPEST = 500

/**
 * A copy in which `change` has been applied to each text, key and long number. If none changes, the value itself.
 * `name` is the key that a text is under.
 */
export function mapTexts<T>(value: T, change: (text: string, name?: string) => string): T {
  if (typeof value === 'string') return change(value) as T
  const copies = new Map<object, unknown>()
  let hasChanged = false

  function text(given: string, name?: string): string {
    const changed = change(given, name)
    hasChanged ||= changed !== given
    return changed
  }

  function copy(item: unknown, depth: number, name?: string): unknown {
    if (typeof item === 'string') return text(item, name)
    if (typeof item === 'number' && item >= LEAST_NUMBER) {
      const changed = text(String(item))
      return changed === String(item) ? item : changed
    }
    if (typeof item !== 'object' || item === null || ArrayBuffer.isView(item) || depth > DEEPEST) return item
    if (copies.has(item)) return copies.get(item)
    if (item instanceof Date || item instanceof RegExp) return item
    if (typeof URL === 'function' && item instanceof URL) return text(item.href)
    const inner = (part: unknown, key?: string): unknown => copy(part, depth + 1, key)
    const made = emptyLike(item)
    copies.set(item, made)
    if (item instanceof Map) for (const [key, part] of item) (made as typeof item).set(inner(key), inner(part))
    else if (item instanceof Set) for (const part of item) (made as typeof item).add(inner(part))
    else if (Array.isArray(item)) for (const part of item) (made as typeof item).push(inner(part))
    else {
      const hidden = item instanceof Error ? ['name', 'message', 'stack', 'cause'].filter((key) => key in item) : []
      for (const key of [...hidden, ...Object.keys(item)]) {
        const own = Object.getOwnPropertyDescriptor(item, key)
        // A getter may throw or act, and a display does not call it.
        if (own?.get && !hidden.includes(key)) continue
        const field = { value: inner(Reflect.get(item, key), key), enumerable: own?.enumerable === true }
        Object.defineProperty(made, text(key), { ...field, writable: true, configurable: true })
      }
    }
    return made
  }

  const copied = copy(value, 0)
  return hasChanged ? (copied as T) : value
}

/** Only an error keeps its class. Another's methods may need private fields, which a copy lacks. */
function emptyLike(item: object): object {
  if (item instanceof Error) return Object.setPrototypeOf(new Error(), Object.getPrototypeOf(item))
  return item instanceof Map ? new Map() : item instanceof Set ? new Set() : Array.isArray(item) ? [] : {}
}
