// Requests to claude that are not messages, such as `set_model` or `interrupt`, and the callers that wait for them.

import type { ChatCommand } from '../../js-shims/workers/steering.js'

export type ControlRequest = Extract<ChatCommand, { type: 'control' | 'setMode' }>
export type ControlResponse = Record<string, unknown>

export class ControlRequests {
  #unsent: ControlRequest[] = []
  readonly #waiting = new Map<string, { resolve(response: ControlResponse): void; reject(error: unknown): void }>()

  /** How many have no response yet, whether they have been sent or not. */
  get pending(): number {
    return this.#waiting.size
  }

  /** Queues a request, since there may be no process to take it yet. */
  add(request: ControlRequest): Promise<ControlResponse> {
    this.#unsent.push(request)
    return new Promise((resolve, reject) => this.#waiting.set(request.id, { resolve, reject }))
  }

  takeUnsent(): ControlRequest[] {
    return this.#unsent.splice(0)
  }

  settle({ id, answer = {}, error }: { id: string; answer?: ControlResponse; error?: string }): void {
    const caller = this.#waiting.get(id)
    this.#waiting.delete(id)
    if (error === undefined) caller?.resolve(answer)
    else caller?.reject(new Error(`claude refused: ${error}`))
  }

  rejectAll(error: unknown): void {
    for (const { reject } of this.#waiting.values()) reject(error)
    this.#waiting.clear()
    this.#unsent = []
  }
}
