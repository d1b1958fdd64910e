// Asks the caller's `canUseTool` whether a tool call may run.

import { errorMessage } from '../../js-shims/util/values.js'
import type { ApprovalRequest } from './messages.js'
import type { CanUseTool } from './options.js'

export interface Decision {
  /** Why the call is denied. Without it, the call is allowed. */
  denial?: string
  isForSession?: boolean
  answers?: Record<string, string>
}

export class Approvals {
  readonly #ask: CanUseTool | undefined
  readonly #waiting = new Map<string, AbortController>()

  constructor(ask: CanUseTool | undefined) {
    this.#ask = ask
  }

  /** Any answer but a well-formed allow is a denial, and so is a throw. Undefined if the request was withdrawn. */
  async decide(request: ApprovalRequest): Promise<Decision | undefined> {
    const controller = new AbortController()
    this.#waiting.set(request.request_id, controller)
    const decision = await this.#answer(request, controller.signal).catch((error: unknown) => ({
      denial: `Denied, as canUseTool failed: ${errorMessage(error)}`,
    }))
    return this.#waiting.delete(request.request_id) ? decision : undefined
  }

  /**
   * Aborts the signal that `canUseTool` was given, and ignores its answer. With no id, it does so for every request.
   */
  withdraw(id?: string): void {
    for (const key of id ? [id] : [...this.#waiting.keys()]) {
      this.#waiting.get(key)?.abort()
      this.#waiting.delete(key)
    }
  }

  async #answer(request: ApprovalRequest, signal: AbortSignal): Promise<Decision> {
    const result = await this.#ask?.(request, { signal })
    if (result?.behavior === 'deny') return { denial: String(result.message || 'Denied by the user.') }
    if (result?.behavior !== 'allow') throw new Error('its behavior must be "allow" or "deny"')
    const { behavior, scope = 'once', answers, ...others } = result
    // We don't support a field such as `updatedInput`. Ignoring it would run a call that the caller meant to change.
    const [other] = Object.keys(others)
    if (other) throw new Error(`it has the unknown field "${other}"`)
    return { isForSession: scope === 'session', answers }
  }
}
