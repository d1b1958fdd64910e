// Reads the code out of a `Write` or `Edit` call while the model is still writing the call's JSON.

import { withEngine } from '../../js-shims/engine/engine.js'

export const CODE_FIELDS = ['contents', 'old_string', 'new_string'] as const
export type CodeField = (typeof CODE_FIELDS)[number]

export const writesCode = (tool: string): boolean => tool === 'Write' || tool === 'Edit'

export class CodeReader {
  /** The engine's parser state. Undefined once the JSON has turned out to be invalid. */
  #state: number | undefined = 0
  /** The end of the last chunk, if it stopped in the middle of something such as an escape. */
  #rest = ''

  push(chunk: string): [CodeField, string][] {
    const [state, text] = [this.#state, this.#rest + chunk]
    if (state === undefined) return []
    // Rust strings cannot hold half a surrogate pair, so keep that half for the next chunk.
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
