// Telling a run's legs as one attempt. Each leg is a resume, and goes over what the earlier ones did.

import { NO_USAGE } from '../../js-shims/engine/usage.js'
import { decode } from '../../js-shims/journal/codec.js'
import type { Emitter } from '../../js-shims/util/emitter.js'
import { logHead, type RunLog } from '../runtime/run-log.js'
import type { Event, SegmentResult } from './protocol.js'

export class EventMerger {
  readonly #emitter: Emitter
  /** The events of earlier legs, and of this one. */
  readonly #told = new Set<string>()
  #telling: string[] = []
  #ending: Event[] = []
  readonly #logs: RunLog[] = []

  constructor(emitter: Emitter) {
    this.#emitter = emitter
  }

  async tell(events: Event[]): Promise<void> {
    for (const event of events) {
      const [name, { path, reason }] = event
      const key = `${name} ${path}`
      const isRepeat =
        this.#logs.length > 0 &&
        (reason === 'checkpoint' || (/^(loop|item|step|substep):(?!retry)/.test(name) && this.#told.has(key)))
      if (name === 'loop:complete' || name === 'loop:suspend') this.#ending.push(event)
      else if (!isRepeat) await this.#emit(event)
      this.#telling.push(key)
    }
  }

  async endSegment({ status, log }: SegmentResult): Promise<void> {
    this.#logs.push(decode(log) as RunLog)
    for (const key of this.#telling) this.#told.add(key)
    const { startedAt, finishedAt, steps } = this.#merged(this.#logs.at(-1) as RunLog)
    const stepsCompleted = steps.filter((step) => step.status === 'ok' || step.status === 'recovered').length
    const whole = { durationMs: Date.parse(finishedAt) - Date.parse(startedAt), stepsCompleted }
    for (const [name, data] of status === 'full' ? [] : this.#ending) {
      await this.#emit([name, name === 'loop:complete' ? { ...data, ...whole } : data])
    }
    ;[this.#telling, this.#ending] = [[], []]
  }

  log(last: SegmentResult | undefined, ending: Partial<RunLog>): RunLog {
    const head = logHead('')
    const nothing = { ...head, finishedAt: head.startedAt, steps: [], outputs: {}, usage: NO_USAGE, failedItems: 0 }
    return { ...this.#merged(last ? (decode(last.log) as RunLog) : { ...nothing, status: 'failed' }), ...ending }
  }

  /** A step is reported as the leg that ran it saw it. */
  #merged(last: RunLog): RunLog {
    const { resumedFrom: _, ...log } = last
    const { startedAt, resumedFrom } = this.#logs[0] ?? last
    const steps = log.steps.map((step, at) => this.#logs.map((it) => it.steps[at]).find(Boolean) ?? step)
    return { ...log, startedAt, steps, ...(resumedFrom && { resumedFrom }) }
  }

  async #emit([name, { error, ...data }]: Event): Promise<void> {
    await this.#emitter.notify(name, error === undefined ? data : { ...data, error: new Error(String(error)) })
  }
}
