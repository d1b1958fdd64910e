// A journal's steps, for people.

import { State } from '../engine/state.js'
import type { Warning } from '../generated/engine.js'
import { revive } from './codec.js'
import { secretsIn } from './marks.js'
import { type Numbered, ofType, type StepRecord } from './records.js'
import { StateLog } from './state-log.js'

export interface ShownStep extends Pick<StepRecord, 'path' | 'status' | 'durationMs' | 'error'> {
  /** Over all its tries, in every attempt at the run. */
  costUsd: number
  prompts: string[]
  output?: unknown
}

/** Each path once, as it last ended, with its secrets masked. */
export function stepsOf(records: Numbered[], secrets = secretsIn(records)): ShownStep[] {
  const steps = new Map<string, ShownStep>()
  const log = new StateLog(records as never)
  for (const record of records) {
    if (record.type !== 'step' && record.type !== 'prompt' && record.type !== 'usage') continue
    const { path } = record
    if (record.type === 'step' && (record.kind === 'try' || record.kind === 'file')) continue
    if (record.type === 'step' && record.kind === 'item' && record.status === 'forgotten') {
      steps.delete(path)
      continue
    }
    const step = steps.get(path) ?? { path, status: 'unfinished', costUsd: 0, prompts: [] }
    steps.set(path, step)
    if (record.type === 'prompt') step.prompts.push(record.prompt)
    if (record.type === 'usage') step.costUsd += record.usage.costUsd
    if (record.type !== 'step') continue
    const written = new State()
    log.restore(written, record.seq)
    const output = revive(record.output) ?? written.get(path.slice(path.lastIndexOf('/') + 1))
    const status = record.status === 'forgotten' ? 'unfinished' : record.status
    Object.assign(step, { status, durationMs: record.durationMs, error: record.error, output })
  }
  return [...steps.values()].map((step) => secrets.maskFields(step))
}

/** Those of the last attempt. If that one recorded no end, the steps have them. */
export function warningsOf(records: Numbered[]): Warning[] {
  const last = records.at(-1)
  if (last?.type === 'stop' && last.warnings) return last.warnings
  const latest = new Map(ofType(records, 'step').map(({ path, warning }) => [path, warning]))
  return [...latest].flatMap(([path, message]) => (message ? { path, message } : []))
}
