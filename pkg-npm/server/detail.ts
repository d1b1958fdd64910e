// One run in full, read from its directory.

import { resolve } from 'node:path'
import { readLoopText } from '../../js-shims/fs/loop-text.js'
import { gatesIn } from '../../js-shims/journal/effects-and-waits.js'
import { type Numbered, ofType } from '../../js-shims/journal/records.js'
import { stepsOf } from '../../js-shims/journal/steps.js'
import { toText } from '../../js-shims/util/values.js'
import type { Approval, RunDetail } from '../client/types.js'
import { describeLoop } from '../language/files.js'
import { journalOf, type StoredRun, toApiRun } from './history.js'
import { cut, lastEvents } from './transcript.js'

const MOST = 1000

export function detailOf(run: StoredRun): RunDetail {
  const records = run.status === 'unreadable' ? [] : journalOf(run).read().records
  const steps = stepsOf(records)
    .slice(-MOST)
    .map((step) => ({ ...step, prompts: step.prompts.slice(-10).map(cut), output: cut(toText(step.output)) }))
  const [graph, approvals] = [graphOf(run, records), approvalsOf(run, records)]
  return { ...toApiRun(run), graph, steps, events: lastEvents(run, MOST), approvals }
}

export function approvalsOf(run: StoredRun, records?: Numbered[]): Approval[] {
  if (run.status !== 'suspended' && run.status !== 'running') return []
  const answered = journalOf(run).directory.posted()
  const gates = gatesIn(records ?? journalOf(run).read().records).filter(({ key }) => !answered.includes(key))
  return gates.map((gate) => ({ runID: run.id, loop: run.details.loop, ...gate }))
}

/** Empty if the file has gone or is broken by now. */
function graphOf({ directory }: StoredRun, records: Numbered[]): RunDetail['graph'] {
  try {
    const path = resolve(directory, ofType(records, 'start').at(-1)?.command?.file ?? '')
    return describeLoop(readLoopText(path), readLoopText, { path }).steps
  } catch {
    return []
  }
}
