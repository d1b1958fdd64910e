// The workflows. See `../protocol.ts`.

import * as temporal from '@temporalio/workflow'
import type { Delivery } from '../../../js-shims/journal/directory.js'
import { APPROVAL_SIGNAL, type RunRequest, type SegmentStart, segmentId } from '../protocol.js'
import { loopLeg } from './segment.js'

export { loopLeg }

/** A larger part of the journal goes to the store, where it is kept once however many legs read it. */
const PART_CHARS = 64_000

/** `journal` is in parts, as each argument is a payload of its own. */
export async function loopRun(request: RunRequest, first: SegmentStart, ...journal: string[]): Promise<void> {
  const { workflowId: run } = temporal.workflowInfo()
  const deliveries: Delivery[] = []
  temporal.setHandler(temporal.defineSignal<[Delivery]>(APPROVAL_SIGNAL), (delivery) => void deliveries.push(delivery))
  const scope = temporal.CancellationScope.current()
  for (let { leg, carry } = first; ; leg++) {
    temporal.upsertMemo({ leg })
    const input = {
      run,
      leg,
      carry,
      deliveries: deliveries.splice(0),
      from: leg === first.leg ? request.from : undefined,
    }
    const result = await temporal.executeChild(loopLeg, {
      workflowId: segmentId(run, leg),
      args: [request, input, ...journal],
      cancellationType: 'WAIT_CANCELLATION_COMPLETED',
      parentClosePolicy: 'REQUEST_CANCEL',
      workflowTaskTimeout: taskTimeLimitMs(journal),
    })
    if (result.status === 'completed') return
    if (result.status === 'failed') throw temporal.ApplicationFailure.nonRetryable(result.error?.slice(0, 2000))
    if (result.status === 'cancelled' || scope.consideredCancelled) throw new temporal.CancelledFailure('cancelled')
    const small = (journal.at(-1)?.length ?? PART_CHARS) < PART_CHARS ? journal.pop() : ''
    journal.push(small + result.journal)
    carry = result.carry
    // A gate holds nothing open, and a time limit starts again after one, as on any resume.
    if (result.status === 'suspended') await temporal.condition(() => deliveries.length > 0)
  }
}

/** Resuming a journal takes one workflow task. But the task of a worker that died is held up for as long. */
function taskTimeLimitMs(journal: string[]): number {
  const chars = journal.reduce((sum, part) => sum + part.length, 0)
  return Math.min(30_000 + Math.round(chars / 100), 120_000)
}
