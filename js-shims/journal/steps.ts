// A journal's steps, for people. Only the step that is being shown is in memory.

import type { Warning } from '../generated/engine.js'
import type { Secrets } from '../secrets/secrets.js'
import { toText } from '../util/values.js'
import { revive } from './codec.js'
import type { Numbered, RecordOf, Records, StepRecord } from './records.js'
import { StateLog } from './state-log.js'

export interface ShownStep extends Pick<StepRecord, 'path' | 'status' | 'durationMs' | 'error' | 'outputTooLarge'> {
  /** Over all its tries, in every attempt at the run. */
  costUsd: number
  prompts: string[]
  output?: unknown
}

export function outputText({ output, outputTooLarge }: ShownStep): string {
  return outputTooLarge ? '(too large to repeat: see the steps inside)' : toText(output)
}

/** The numbers of a step's records. */
interface Located {
  ended?: number
  prompts?: number[]
  costUsd: number
}

export class ShownSteps {
  readonly #records: Records
  readonly #secrets: Secrets
  readonly #byPath = new Map<string, Located>()
  readonly #warnings: Warning[]

  constructor(records: Records, secrets: Secrets) {
    this.#records = records
    this.#secrets = secrets
    const ofSteps = new Map<string, Warning>()
    let ofRun: Warning[] | undefined
    for (const record of records) {
      ofRun = record.type === 'stop' ? record.warnings : undefined
      if (record.type === 'prompt' || record.type === 'usage' || record.type === 'step') this.#locate(record)
      if (record.type !== 'step') continue
      if (record.warning) ofSteps.set(record.path, { path: record.path, message: record.warning })
      else ofSteps.delete(record.path)
    }
    this.#warnings = ofRun ?? [...ofSteps.values()]
  }

  /** Those of the last attempt. If that one recorded no end, the steps have them. */
  warnings(): Warning[] {
    return this.#warnings.map((warning) => this.#secrets.maskFields(warning))
  }

  /** Each path once, as it last ended, with its secrets masked. With `most`, only that many of the last. */
  *read(most = Number.POSITIVE_INFINITY): Generator<ShownStep> {
    const log = new StateLog(this.#records)
    let skip = this.#byPath.size - most
    for (const [path, { ended, prompts = [], costUsd }] of this.#byPath) {
      if (skip-- > 0) continue
      const asked = prompts.map((seq) => (this.#records.get(seq) as RecordOf<'prompt'>).prompt)
      const step: ShownStep = { path, status: 'unfinished', costUsd, prompts: asked }
      if (ended !== undefined) {
        const record = this.#records.get(ended) as Numbered<StepRecord>
        const { status, durationMs, error, outputTooLarge } = record
        const output = revive(record.output) ?? log.value(record, path.slice(path.lastIndexOf('/') + 1))
        Object.assign(step, { durationMs, error, output }, outputTooLarge && { outputTooLarge })
        if (status !== 'forgotten') step.status = status
      }
      yield this.#secrets.maskFields(step)
    }
  }

  #locate(record: Numbered<RecordOf<'prompt' | 'usage' | 'step'>>): void {
    if (record.type === 'step' && (record.kind === 'try' || record.kind === 'file')) return
    if (record.type === 'step' && record.kind === 'item' && record.status === 'forgotten') {
      this.#byPath.delete(record.path)
      return
    }
    const step = this.#byPath.get(record.path) ?? { costUsd: 0 }
    this.#byPath.set(record.path, step)
    if (record.type === 'step') step.ended = record.seq
    else if (record.type === 'usage') step.costUsd += record.usage.costUsd
    else {
      step.prompts ??= []
      step.prompts.push(record.seq)
    }
  }
}
