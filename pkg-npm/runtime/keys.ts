import type { Scope } from '../../js-shims/run/scope.js'
import { toText } from '../../js-shims/util/values.js'
import type { Context } from './context.js'

export type Key = string | ((ctx: Context) => string | Promise<string>)

export async function keyOf(ctx: Context, name: string, key: Key): Promise<string> {
  const given: unknown = typeof key === 'function' ? await key(ctx) : key
  if (typeof given === 'number' || (typeof given === 'string' && given)) return String(given)
  throw new TypeError(`the key of "${name}" must be text that is not empty, not ${JSON.stringify(given)}`)
}

/** Where a call is made, with its items known by their values, as a list can change before a resume. */
export function placeOf({ path, bindings }: Scope, ...more: unknown[]): string {
  const texts = [...bindings, ...more].map((value) => {
    try {
      return typeof value === 'function' ? '' : toText(value)
    } catch {
      return ''
    }
  })
  const hash = process.getBuiltinModule('node:crypto').hash('sha256', JSON.stringify(texts)).slice(0, 16)
  return `${path.replaceAll(/\[\d+\]/g, '')}/${hash}`
}
