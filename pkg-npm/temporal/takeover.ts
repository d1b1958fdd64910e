// Moving a run to a new build of loop-sdk, once no worker of the old build is left.
//
// A segment can be replayed only by the build that began it, so the new build cannot continue it. It terminates the
// segment instead, and reads the journal from its history. The run then starts another segment, as a resume would.

import { setTimeout as sleep } from 'node:timers/promises'
import type { Client } from '@temporalio/client'
import { describe, fetchEvents, runningActivities, savedWork } from './histories.js'
import { PING_QUERY, type SegmentWork } from './protocol.js'

const REASON = 'no worker of its build of loop-sdk is left, so the run goes on in a new segment'
/** Temporal first offers a query to the worker that had the segment last, and waits this long for it. */
export const STICKY_QUEUE_MS = 10_000

/** Terminates a segment that no worker will continue. Gives whether it did. */
export async function terminateIfAbandoned(
  client: Client,
  id: string,
  heartbeatMs: number,
  signal: AbortSignal,
): Promise<boolean> {
  const deadline = Date.now() + heartbeatMs + STICKY_QUEUE_MS
  // A query can also fail at once, for a reason that passes.
  for (; Date.now() < deadline; await sleep(1000, undefined, { signal })) {
    if (await client.withAbortSignal(signal, () => ping(client, id, deadline))) return false
  }
  const segment = await describe(client, id)
  if (segment?.status.name !== 'RUNNING') return false
  // A worker that was too busy to answer may still deliver something that has been paid for.
  if (runningActivities(segment).length > 0 || segment.raw.pendingWorkflowTask?.startedTime) return false
  await client.workflow.getHandle(id).terminate(REASON)
  return true
}

/** Gives nothing for a segment that ended in any other way, as when a person terminated it. */
export async function recoverAbandoned(client: Client, id: string): Promise<SegmentWork | undefined> {
  const segment = await describe(client, id)
  const events = segment ? await fetchEvents(client, id) : []
  const reason = events.at(-1)?.workflowExecutionTerminatedEventAttributes?.reason
  return segment && reason === REASON ? savedWork(client, segment, events) : undefined
}

/**
 * Gives true if a worker answers for the segment in time, or the segment has ended. A worker answers only after it has
 * handled the results that came before.
 */
export async function ping(client: Client, id: string, deadline: number): Promise<boolean> {
  const segment = client.workflow.getHandle(id)
  const ask = async (): Promise<boolean> => {
    // A query would make a worker replay a segment that has ended.
    if ((await segment.describe()).status.name === 'RUNNING') await segment.query(PING_QUERY)
    return true
  }
  return client.withDeadline(deadline, ask).catch(() => false)
}
