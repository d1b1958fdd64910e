import { errorMessage, toJson } from '../../js-shims/values.js'
import type { Loop } from '../loop.js'
import { PROGRESS_EVENTS } from './names.js'

/** Prints each event as one line of JSON. */
export function streamEvents(loop: Loop, print: (line: string) => void): void {
  for (const type of [...PROGRESS_EVENTS, 'loop:suspend', 'worktree:created', 'agent', 'usage']) {
    loop.on(type, (data) => {
      const { error, ...fields } = data as { error?: unknown }
      print(toJson({ type, at: new Date().toISOString(), ...fields, error: error && errorMessage(error) }))
    })
  }
}
