// The workflow of one segment. It resumes the scheduler from the journal so far, and keeps its own lines in memory.

import * as temporal from '@temporalio/workflow'
import { NullSession } from '../../../js-shims/browser/session.js'
import { decode, encode } from '../../../js-shims/journal/codec.js'
import { EffectsAndWaits } from '../../../js-shims/journal/effects-and-waits.js'
import { Journal } from '../../../js-shims/journal/journal.js'
import { JournalIndex } from '../../../js-shims/journal/journal-index.js'
import { recordsOf } from '../../../js-shims/journal/records.js'
import { startRecord } from '../../../js-shims/journal/start.js'
import type { Store } from '../../../js-shims/journal/store.js'
import type { Vars } from '../../../js-shims/run/scope.js'
import { Secrets } from '../../../js-shims/secrets/secrets.js'
import { errorMessage } from '../../../js-shims/util/values.js'
import { approveAction } from '../../api/approve.js'
import { Loop } from '../../api/loop.js'
import { RUN_EVENTS } from '../../runtime/progress/names.js'
import { emptyFailedLog, type RunLog } from '../../runtime/run-log.js'
import {
  EVENTS_QUERY,
  type Event,
  PING_QUERY,
  type RunRequest,
  type SegmentInput,
  type SegmentResult,
} from '../protocol.js'
import { build } from './build.js'
import { Dispatcher } from './dispatcher.js'
import { Placements } from './placements.js'
import { WorkflowPlatform } from './platform.js'
import { SegmentProgress } from './progress.js'
import { TimeLimits } from './time-limits.js'

const EVENTS_PER_QUERY = 2000

// Temporal finds a workflow by its exported name. The second is for runs that `legacy.ts` reads.
export { runSegment as loopSdkSegment, runSegment as loopLeg }

async function runSegment(request: RunRequest, input: SegmentInput, ...parts: string[]): Promise<SegmentResult> {
  // Another build could ask for its jobs in another order, and a replay would hand it the wrong results. A plain error
  // fails only this workflow task, which Temporal offers again until a worker of the right build takes it.
  if (input.build !== build) throw new Error('this segment was begun by another build of loop-sdk')
  const cancelRequest = temporal.CancellationScope.current().cancelRequested
  // A cancel goes to the scheduler, which cancels its own steps and waits for them.
  return temporal.CancellationScope.nonCancellable(() => resume(request, input, parts.join(''), cancelRequest))
}

async function resume(
  request: RunRequest,
  input: SegmentInput,
  past: string,
  cancelRequest: Promise<never>,
): Promise<SegmentResult> {
  const progress = new SegmentProgress()
  const dispatcher = new Dispatcher(request.heartbeatMs)
  const placements = new Placements(request, input, dispatcher, progress)
  const timeLimits = new TimeLimits(input.handover.deadlines)
  const platform = new WorkflowPlatform(request, placements, timeLimits)
  const [vars, secrets, stopping] = [decode(request.vars) as Vars, new Secrets(), new AbortController()]
  const store = openStore(request, input, vars, past, progress)
  const loop = Loop.fromFile(request.name, { source: request.source, actions: { approve: approveAction } })
  const events = collectEvents(loop)
  const hasUnreadDeliveries = (): boolean => input.deliveries.length > 0
  let isCancelled = false
  cancelRequest.catch(() => {
    isCancelled = true
    stopping.abort()
  })
  temporal.setHandler(temporal.defineQuery(PING_QUERY), () => {})
  loop.on('item:complete', () => platform.pauseIfFull())
  void progress.keepSaving(hasUnreadDeliveries)

  const options = { vars, store, secrets, platform, budget: request.budget, signal: stopping.signal }
  const running = loop
    .run({ ...options, session: new NullSession('cli'), quiet: true, applyOnSuccess: true })
    .catch((error): RunLog => ({ ...emptyFailedLog(request.name), error: errorMessage(error) }))
  const ended = await Promise.race([running, temporal.condition(() => dispatcher.isStuck)])

  function resultOf(status: SegmentResult['status'], runLog: RunLog): SegmentResult {
    const log = encode('the log', { ...runLog, ...(placements.scratch && { scratchDir: placements.scratch }) })
    // Time limits start afresh after a gate, as on any resume.
    const deadlines = status === 'full' ? timeLimits.toHandover() : {}
    return {
      status,
      log,
      error: runLog.error,
      secrets: secrets.foundInJson(log),
      events,
      gates: store.effectsAndWaits.gates(),
      journal: progress.journal,
      handover: { placements: placements.toHandover(), deadlines },
    }
  }

  if (ended) {
    const isFull = platform.isPaused && !isCancelled && ['cancelled', 'suspended'].includes(ended.status)
    if (!isFull) await placements.leaveAll()
    await progress.stopSaving()
    return resultOf(isFull ? 'full' : ended.status, ended)
  }

  // So many steps had begun that they cannot all end in this history. No worker has a task now, so the segment can stop
  // here and lose nothing. The scheduler is aborted only to get its log: what it journals and emits then is left out.
  const journal = progress.journalWithoutOpenPrompts
  const soFar = { journal, events: [...events], hasUnreadDeliveries: hasUnreadDeliveries() }
  const saved = progress.stopSaving()
  platform.pauseIfFull()
  stopping.abort()
  dispatcher.close()
  const { error: _, failedStep: __, ...log } = await running
  const steps = log.steps.filter(({ status }) => status !== 'error')
  if (isCancelled) await placements.leaveAll()
  await saved
  return { ...resultOf(isCancelled ? 'cancelled' : 'full', { ...log, status: 'cancelled', steps }), ...soFar }
}

/** Gives a list that grows with the loop's events. A client reads it by a query while the segment runs. */
function collectEvents(loop: Loop): Event[] {
  const events: Event[] = []
  for (const name of RUN_EVENTS) {
    loop.on(name, (data: object) => {
      const { error, data: _, ...fields } = data as Record<string, unknown>
      events.push([name, { ...fields, error: error && errorMessage(error) }])
    })
  }
  const query = temporal.defineQuery<Event[], [number]>(EVENTS_QUERY)
  temporal.setHandler(query, (from) => events.slice(from, from + EVENTS_PER_QUERY))
  return events
}

function openStore(
  request: RunRequest,
  { run, deliveries, from }: SegmentInput,
  vars: Vars,
  text: string,
  progress: SegmentProgress,
): Store {
  const past = JournalIndex.of(recordsOf(text))
  const append = (records: string[]): void => {
    for (const json of records) progress.append(json)
  }
  const journal = new Journal(past, (held) => {
    append(held)
    return { append, read: () => recordsOf(text + progress.journal), close(): void {} }
  })
  journal.append({ ...startRecord(request.name, vars, past), command: { file: request.source.path } })
  const effectsAndWaits = new EffectsAndWaits()
  effectsAndWaits.load(past.effectsAndWaits())
  return {
    journal,
    effectsAndWaits,
    directory: { drain: (keep) => keep(deliveries.splice(0)) },
    history: { loop: past.start?.loop, from, resumedFrom: past.lastSeq > 0 ? run : undefined },
    end(): void {},
    close(): void {},
  }
}
