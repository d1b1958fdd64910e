// One run in full, read from its directory.

import { resolve } from 'node:path'
import { readLoopText } from '../../js-shims/fs/loop-text.js'
import { gatesIn } from '../../js-shims/journal/effects-and-waits.js'
import { JournalIndex } from '../../js-shims/journal/journal-index.js'
import { secretsIn } from '../../js-shims/journal/marks.js'
import { outputText, ShownSteps } from '../../js-shims/journal/steps.js'
import type { Approval, RunDetail } from '../client/types.js'
import { describeLoop } from '../language/files.js'
import { journalOf, type StoredRun, toApiRun } from './history.js'
import { cut, lastEvents } from './transcript.js'

const MOST = 1000

export function detailOf(run: StoredRun): RunDetail {
  const past = run.status === 'unreadable' ? JournalIndex.of([]) : journalOf(run).read()
  const steps = Array.from(new ShownSteps(past.records, secretsIn(past)).read(MOST), (step) => ({
    ...step,
    prompts: step.prompts.slice(-10).map(cut),
    output: cut(outputText(step)),
  }))
  const [graph, approvals] = [graphOf(run, past), approvalsOf(run, past)]
  return { ...toApiRun(run), graph, steps, events: lastEvents(run, MOST), approvals }
}

export function approvalsOf(run: StoredRun, past?: JournalIndex): Approval[] {
  if (run.status !== 'suspended' && run.status !== 'running') return []
  const answered = journalOf(run).directory.posted()
  const gates = gatesIn(past ?? journalOf(run).read()).filter(({ key }) => !answered.includes(key))
  return gates.map((gate) => ({ runID: run.id, loop: run.details.loop, ...gate }))
}

/** Empty if the file has gone or is broken by now. */
function graphOf({ directory }: StoredRun, { start }: JournalIndex): RunDetail['graph'] {
  try {
    const path = resolve(directory, start?.command?.file ?? '')
    return describeLoop(readLoopText(path), readLoopText, { path }).steps
  } catch {
    return []
  }
}
