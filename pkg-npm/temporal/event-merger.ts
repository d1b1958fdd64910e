// Makes a run's segments look like one run to its listeners. Each segment is a resume, so it announces the loop again
// and reports the finished steps as skipped. This leaves those repeats out.

import { decode } from '../../js-shims/journal/codec.js'
import type { Emitter } from '../../js-shims/util/emitter.js'
import { emptyFailedLog, type RunLog } from '../runtime/run-log.js'
import type { Event, SegmentResult } from './protocol.js'

export class EventMerger {
  readonly #emitter: Emitter
  /** The name and path of each event of earlier segments, and of the current one. */
  readonly #earlier = new Set<string>()
  #current: string[] = []
  /** Events that announce the end of the loop. They are held back until it is known that no segment follows. */
  #ending: Event[] = []
  readonly #logs: RunLog[] = []

  constructor(emitter: Emitter) {
    this.#emitter = emitter
  }

  async add(events: Event[]): Promise<void> {
    for (const event of events) {
      const [name, { path, reason }] = event
      const key = `${name} ${path}`
      const isRepeat =
        this.#logs.length > 0 &&
        (reason === 'checkpoint' || (/^(loop|item|step|substep):(?!retry)/.test(name) && this.#earlier.has(key)))
      if (name === 'loop:complete' || name === 'loop:suspend') this.#ending.push(event)
      else if (!isRepeat) await this.#emit(event)
      this.#current.push(key)
    }
  }

  async endSegment({ status, log }: SegmentResult): Promise<void> {
    this.#logs.push(decode(log) as RunLog)
    for (const key of this.#current) this.#earlier.add(key)
    const { startedAt, finishedAt, steps } = this.#merged(this.#logs.at(-1) as RunLog)
    const stepsCompleted = steps.filter((step) => step.status === 'ok' || step.status === 'recovered').length
    const whole = { durationMs: Date.parse(finishedAt) - Date.parse(startedAt), stepsCompleted }
    for (const [name, data] of status === 'full' ? [] : this.#ending) {
      await this.#emit([name, name === 'loop:complete' ? { ...data, ...whole } : data])
    }
    ;[this.#current, this.#ending] = [[], []]
  }

  log(last: SegmentResult | undefined): RunLog {
    return this.#merged(last ? (decode(last.log) as RunLog) : emptyFailedLog(''))
  }

  /** Takes each step from the segment that ran it, as later segments report it as skipped. */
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
