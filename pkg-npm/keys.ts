import { Context } from './context.js'

export type Key = string | ((ctx: Context) => string | Promise<string>)

/** The key of an effect or a wait. By default each item of an `each` has its own. */
export async function keyOf(ctx: Context, name: string, key: Key | undefined): Promise<string> {
  const { path } = Context.scope(ctx)
  if (key == null) return path.includes('[') ? `${name}@${path.slice(0, path.lastIndexOf(']') + 1)}` : name
  const given: unknown = typeof key === 'function' ? await key(ctx) : key
  if (typeof given === 'number' || (typeof given === 'string' && given)) return String(given)
  throw new TypeError(`the key of "${name}" must be text that is not empty, not ${JSON.stringify(given)}`)
}
