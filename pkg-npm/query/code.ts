// The code in a tool's input, decoded as its JSON arrives.

import { withEngine } from '../../js-shims/engine/engine.js'

export const CODE_FIELDS = ['contents', 'old_string', 'new_string'] as const
export type CodeField = (typeof CODE_FIELDS)[number]

export const writesCode = (tool: string): boolean => tool === 'Write' || tool === 'Edit'

export class CodeReader {
  #state: number | undefined = 0
  #rest = ''

  push(chunk: string): [CodeField, string][] {
    const [state, text] = [this.#state, this.#rest + chunk]
    if (state === undefined) return []
    // Half a surrogate pair cannot enter the engine.
    const whole = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(0, -1) : text
    const json = withEngine((engine) => engine.readCode(state, whole))
    try {
      const [next, unread, ...pieces] = JSON.parse(json)
      ;[this.#state, this.#rest] = [next, text.slice(whole.length - unread)]
      return pieces
    } catch {
      // The model has written JSON that is not valid, so the call will fail.
      this.#state = undefined
      return []
    }
  }
}
