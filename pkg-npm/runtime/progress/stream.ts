import { errorMessage, toJson } from '../../../js-shims/util/values.js'
import { RUN_EVENTS } from './names.js'
import type { Events } from './plain.js'

/** Prints each event as one line of JSON. */
export function streamEvents(loop: Events, print: (line: string) => void): void {
  for (const type of RUN_EVENTS) {
    loop.on(type, (data) => {
      const { error, ...fields } = data as { error?: unknown }
      print(toJson({ type, at: new Date().toISOString(), ...fields, error: error && errorMessage(error) }))
    })
  }
}
