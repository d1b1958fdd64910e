// The workflow of a run: it starts segments one after another. Temporal finds a workflow by its exported name.

import * as temporal from '@temporalio/workflow'
import type { Delivery } from '../../../js-shims/journal/directory.js'
import {
  LEGACY_SEGMENT_WORKFLOW,
  type StoredRequest,
  type StoredResult,
  type StoredStart,
  upgradeRequest,
  upgradeResult,
  upgradeStart,
} from '../legacy.js'
import {
  APPROVAL_SIGNAL,
  buildQueue,
  type RunRequest,
  SEGMENT_WORKFLOW,
  type SegmentInput,
  type SegmentResult,
  type SegmentStart,
  type SegmentWork,
  segmentId,
  type WatchActivities,
  watchQueue,
} from '../protocol.js'
import { build } from './build.js'

/** The journal is passed in parts of at least this size. The store keeps each once, however many segments get it. */
const PART_CHARS = 64_000
const WATCH_EVERY_MS = 5000

/** Each part of the journal is an argument of its own, and so a payload of its own. */
type SegmentArguments = [RunRequest, SegmentInput, ...journal: string[]]
type SegmentEnd = SegmentResult | (SegmentWork & { status: 'abandoned' })

export function loopSdkRun(request: RunRequest, first: SegmentStart, ...journal: string[]): Promise<void> {
  return runSegments(executeWatched, request, first, journal)
}

/** A run that an earlier build of 0.8.0 began. Its history has no watch, so it must be replayed without one. */
export function loopRun(request: StoredRequest, first: StoredStart, ...journal: string[]): Promise<void> {
  const executeLegacy = (args: SegmentArguments): Promise<SegmentEnd> => execute(LEGACY_SEGMENT_WORKFLOW, args)
  return runSegments(executeLegacy, upgradeRequest(request), upgradeStart(first), journal)
}

/**
 * Later builds replay this workflow, so a change to the order of its commands needs `temporal.patched`. Their arguments
 * and queues may change freely: a replay does not compare those.
 */
async function runSegments(
  executeSegment: (args: SegmentArguments) => Promise<SegmentEnd>,
  request: RunRequest,
  first: SegmentStart,
  journal: string[],
): Promise<void> {
  const { workflowId: run } = temporal.workflowInfo()
  const deliveries: Delivery[] = []
  temporal.setHandler(temporal.defineSignal<[Delivery]>(APPROVAL_SIGNAL), (delivery) => void deliveries.push(delivery))
  const scope = temporal.CancellationScope.current()
  let { from } = request
  for (let { segment, handover } = first; ; segment++) {
    temporal.upsertMemo({ segment })
    const input = { run, build, segment, handover, deliveries: deliveries.splice(0), from }
    const end = await executeSegment([request, input, ...journal])
    if (end.status === 'completed') return
    if (end.status === 'failed') throw temporal.ApplicationFailure.nonRetryable(end.error?.slice(0, 2000))
    if (end.status === 'cancelled' || scope.consideredCancelled) throw new temporal.CancelledFailure('cancelled')
    const small = (journal.at(-1)?.length ?? PART_CHARS) < PART_CHARS ? journal.pop() : ''
    journal.push(small + end.journal)
    handover = end.handover
    // A segment's first lines record what `from` made it forget.
    if (end.journal) from = undefined
    if (end.hasUnreadDeliveries) deliveries.unshift(...input.deliveries)
    if (end.status === 'suspended') await temporal.condition(() => deliveries.length > 0)
  }
}

/** Runs a segment, while workers of other builds watch for the moment when its own build has no worker left. */
async function executeWatched(args: SegmentArguments): Promise<SegmentEnd> {
  const [{ heartbeatMs }, { run, segment }] = args
  const id = segmentId(run, segment)
  const { watchSegment, recoverSegment } = temporal.proxyActivities<WatchActivities>({
    taskQueue: watchQueue(temporal.workflowInfo().taskQueue),
    startToCloseTimeout: '365d',
    heartbeatTimeout: heartbeatMs,
    // Retries add nothing to the history, so they are a free way to poll.
    retry: { initialInterval: WATCH_EVERY_MS, backoffCoefficient: 1 },
  })
  // A cancel must not end the watch, as an abandoned segment would never act on that cancel.
  const shield = new temporal.CancellationScope({ cancellable: false })
  const watch = new temporal.CancellationScope({ cancellable: true, parent: shield })
  const result = execute(SEGMENT_WORKFLOW, args)
  watch.run(() => watchSegment(id, build, heartbeatMs)).catch(() => {})
  try {
    return await result
  } catch (error) {
    const isTerminated = (error as temporal.ChildWorkflowFailure).cause instanceof temporal.TerminatedFailure
    const work = isTerminated && (await watch.run(() => recoverSegment(id)))
    if (!work) throw error
    return { ...work, status: 'abandoned' }
  } finally {
    watch.cancel()
  }
}

/** The segment goes to the build of the worker that starts it. */
async function execute(workflowType: string, args: SegmentArguments): Promise<SegmentResult> {
  const [, { run, segment }, ...journal] = args
  const result: StoredResult = await temporal.executeChild(workflowType, {
    workflowId: segmentId(run, segment),
    taskQueue: buildQueue(temporal.workflowInfo().taskQueue, build),
    args,
    cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    parentClosePolicy: 'REQUEST_CANCEL',
    workflowTaskTimeout: workflowTaskTimeoutMs(journal),
  })
  return upgradeResult(result)
}

/** One workflow task must be able to resume the whole journal. But if a worker dies during one, the run waits this long. */
function workflowTaskTimeoutMs(journal: string[]): number {
  const chars = journal.reduce((sum, part) => sum + part.length, 0)
  return Math.min(30_000 + Math.round(chars / 100), 120_000)
}
