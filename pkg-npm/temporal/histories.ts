// Reading workflows' histories. Nothing here replays a workflow, so it needs no worker, and works on those of any build.

import { setTimeout as sleep } from 'node:timers/promises'
import type { Client, WorkflowExecutionDescription, WorkflowHandle } from '@temporalio/client'
import { type StoredStart, upgradeStart } from './legacy.js'
import type { Payload } from './payload-store.js'
import { journalWithout, lineOfActivity, type Progress, REFUSED, type SegmentWork } from './protocol.js'

export type HistoryEvent = NonNullable<Awaited<ReturnType<WorkflowHandle['fetchHistory']>>['events']>[number]

/** gRPC's DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED and UNAVAILABLE. */
const TRANSIENT_CODES = [4, 8, 14]
/** A pending activity's STARTED and CANCEL_REQUESTED. */
const RUNNING_STATES = [2, 3]

/** Repeats a call for as long as the server is away. A restart must not end the watching of a run that is spending money. */
export async function retryWhileAway<T>(call: () => Promise<T>): Promise<T> {
  for (; ; await sleep(1000)) {
    try {
      return await call()
    } catch (error) {
      const { code, cause } = error as { code?: number; cause?: { code?: number } }
      if (!TRANSIENT_CODES.includes(cause?.code ?? code ?? 0)) throw error
    }
  }
}

/** Undefined for a workflow that has not started, or that Temporal has deleted. */
export function describe(client: Client, id: string): Promise<WorkflowExecutionDescription | undefined> {
  return retryWhileAway(() => client.workflow.getHandle(id).describe()).catch((error: Error) => {
    if (error.name !== 'WorkflowNotFoundError') throw error
    return undefined
  })
}

export async function fetchEvents(client: Client, id: string): Promise<HistoryEvent[]> {
  return (await retryWhileAway(() => client.workflow.getHandle(id).fetchHistory())).events ?? []
}

/** The arguments that a workflow was started with. */
export function argumentsIn(events: HistoryEvent[]): Payload[] {
  return events[0]?.workflowExecutionStartedEventAttributes?.input?.payloads ?? []
}

export async function decodePayload<T>(client: Client, payload: Payload | undefined): Promise<T> {
  const { payloadCodecs, payloadConverter } = client.options.loadedDataConverter
  const [plain] = (payload && (await payloadCodecs[0]?.decode([payload]))) ?? []
  return (plain && payloadConverter.fromPayload(plain)) as T
}

/** The ids of the activities that a worker has in hand. A history shows that one has started only once it has ended. */
export function runningActivities({ raw }: WorkflowExecutionDescription): string[] {
  const running = (raw.pendingActivities ?? []).filter(({ state }) => RUNNING_STATES.includes(state ?? 0))
  return running.map(({ activityId }) => activityId ?? '')
}

/** What a segment that has no result has done, from the `Progress` entries that `workflow/progress.ts` saved. */
export async function savedWork(
  client: Client,
  segment: WorkflowExecutionDescription,
  events: HistoryEvent[],
): Promise<SegmentWork> {
  const { placements } = upgradeStart(await decodePayload<StoredStart>(client, argumentsIn(events)[1])).handover
  // Temporal keeps a local activity's result in a marker.
  const payloads = events.flatMap((event) => event.markerRecordedEventAttributes?.details?.result?.payloads ?? [])
  const entries = await Promise.all(payloads.map((payload) => decodePayload<Progress>(client, payload)))
  // Entries can be recorded out of order. One that follows a gap is of no use.
  const saved = entries.sort((a, b) => a.index - b.index).filter(({ index }, position) => index === position)

  const unstarted = new Set<number>()
  for (const entry of saved) {
    for (const [lane, placement] of Object.entries(entry.placements)) {
      if (placement) placements[lane] = placement
      else delete placements[lane]
    }
    for (const [line, isOpen] of Object.entries(entry.openPrompts)) unstarted[isOpen ? 'add' : 'delete'](Number(line))
  }
  for (const id of [...startedActivities(events), ...runningActivities(segment)]) unstarted.delete(lineOfActivity(id))
  const lines = saved.flatMap((entry) => entry.lines)
  return {
    journal: journalWithout(lines, unstarted),
    handover: { placements, deadlines: {} },
    hasUnreadDeliveries: saved.at(-1)?.hasUnreadDeliveries ?? true,
  }
}

/** The ids of the activities that have ended, and that a worker had taken and not refused. */
function startedActivities(events: HistoryEvent[]): string[] {
  const [ids, started] = [new Map<string, string>(), new Set<string>()]
  for (const event of events) {
    const scheduled = event.activityTaskScheduledEventAttributes
    const [start, failure] = [event.activityTaskStartedEventAttributes, event.activityTaskFailedEventAttributes]
    if (scheduled) ids.set(`${event.eventId}`, scheduled.activityId ?? '')
    if (start) started.add(`${start.scheduledEventId}`)
    if (failure?.failure?.applicationFailureInfo?.type === REFUSED) started.delete(`${failure.scheduledEventId}`)
  }
  return [...started].map((eventId) => ids.get(eventId) ?? '')
}
