import { pathToFileURL } from 'node:url'
import { errorMessage } from '../../js-shims/util/values.js'
import type { ActionRegistry } from '../api/loop.js'

export const ACTIONS_OPTION = {
  type: 'string',
  value: 'MODULE',
  help: 'A JS module whose exported functions are custom actions',
} as const

const OURS: ActionRegistry = {
  approve: async (ctx, step) => (await import('../api/approve.js')).approveAction(ctx, step),
}

/** `approve`, and the functions that a module exports, by name or in its default export. */
export async function importActions(path: string | undefined): Promise<ActionRegistry> {
  if (path === undefined) return OURS
  const { default: main, ...named } = await import(pathToFileURL(path).href).catch((error: unknown) => {
    throw new Error(`cannot load the actions in ${path}: ${errorMessage(error)}`)
  })
  const actions = Object.entries({ ...main, ...named }).filter(([, value]) => typeof value === 'function')
  if (actions.length === 0) throw new Error(`${path} exports no named functions`)
  return { ...OURS, ...(Object.fromEntries(actions) as ActionRegistry) }
}
