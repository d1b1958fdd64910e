// One leg of a run: a resume, on a journal in memory, whose every touch of the world is an activity.

import * as temporal from '@temporalio/workflow'
import { NullSession } from '../../../js-shims/browser/session.js'
import { NO_USAGE } from '../../../js-shims/engine/usage.js'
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
import { logHead, type RunLog } from '../../runtime/run-log.js'
import {
  type Event,
  HANDOVER_QUERY,
  type Handover,
  JOURNAL_QUERY,
  PROGRESS_QUERY,
  type RunRequest,
  type SegmentInput,
  type SegmentResult,
} from '../protocol.js'
import { WorkflowPlatform } from './platform.js'

declare const BUILD: string

const EVENTS_AT_ONCE = 2000

export async function loopLeg(request: RunRequest, input: SegmentInput, ...parts: string[]): Promise<SegmentResult> {
  // Another build could ask for its steps in another order, and be handed the wrong results. An error that is not
  // Temporal's own fails only this workflow task, which is offered again until a worker of the leg's build takes it.
  if (!temporal.patched(`loop-sdk ${BUILD}`)) throw new Error('this leg was begun by another build of loop-sdk')

  const [lines, events, cancelling] = [[] as string[], [] as Event[], new AbortController()]
  temporal.CancellationScope.current().cancelRequested.catch(() => cancelling.abort())
  temporal.setHandler(temporal.defineQuery<Event[], [number]>(PROGRESS_QUERY), (from) =>
    events.slice(from, from + EVENTS_AT_ONCE),
  )
  temporal.setHandler(temporal.defineQuery<string>(JOURNAL_QUERY), () => lines.join(''))

  const [remote, vars] = [new WorkflowPlatform(request, input), decode(request.vars) as Vars]
  temporal.setHandler(temporal.defineQuery<Handover>(HANDOVER_QUERY), () => remote.carry(false))
  const loop = Loop.fromFile(request.name, { source: request.source, actions: { approve: approveAction } })
  for (const name of RUN_EVENTS) {
    loop.on(name, (data: object) => {
      const { error, data: _, ...fields } = data as Record<string, unknown>
      events.push([name, { ...fields, error: error && errorMessage(error) }])
    })
  }
  loop.on('item:complete', () => remote.pauseIfFull())

  const store = openStore(request, input, vars, parts.join(''), lines)
  const secrets = new Secrets()
  const options = {
    vars,
    store,
    secrets,
    platform: remote.platform,
    session: new NullSession('cli'),
    budget: request.budget,
    signal: cancelling.signal,
  }
  // The scheduler cancels its own steps, and waits for them.
  const { log, status } = await temporal.CancellationScope.nonCancellable(async () => {
    const log = await loop
      .run({ ...options, quiet: true, applyOnSuccess: true })
      .catch((error) => refusal(request, error))
    const isFull = remote.isPaused && !cancelling.signal.aborted && ['cancelled', 'suspended'].includes(log.status)
    if (!isFull) await remote.leave()
    return { log: { ...log, ...remote.scratch() }, status: isFull ? ('full' as const) : log.status }
  })
  const [gates, carry] = [store.effectsAndWaits.gates(), remote.carry(status === 'full')]
  const encoded = encode('the log', log)
  const shown = { log: encoded, secrets: secrets.foundInJson(encoded), error: log.error, events, gates }
  return { journal: lines.join(''), status, carry, ...shown }
}

function openStore(
  request: RunRequest,
  { run, deliveries, from }: SegmentInput,
  vars: Vars,
  text: string,
  lines: string[],
): Store {
  const past = JournalIndex.of(recordsOf(text))
  const append = (records: string[]): void => {
    for (const json of records) lines.push(`${json}\n`)
  }
  const journal = new Journal(past, (held) => {
    append(held)
    return { append, read: () => recordsOf(text + lines.join('')), close(): void {} }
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

/** The log of a run that could not start. */
function refusal({ name }: RunRequest, error: unknown): RunLog {
  const head = logHead(name)
  const nothing = { steps: [], outputs: {}, usage: NO_USAGE, failedItems: 0 }
  return { ...head, finishedAt: head.startedAt, ...nothing, status: 'failed', error: errorMessage(error) }
}
