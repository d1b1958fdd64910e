// A mock run, slowed enough to be watched.

import { useRef, useState } from 'preact/hooks'
import { errorMessage, toText } from '../../../js-shims/util/values.js'
import { isFlowPath } from '../../language/source.js'
import { runMockWithAnswers } from '../../testing/run-mock.js'
import { statusAfter } from '../shared/status.js'
import type { Visit } from '../shared/visits.js'
import { readMap } from './analysis.js'
import type { Snippet } from './share.js'

export interface MockRun {
  /** `running`, or how it ended. */
  status: string
  error?: string | undefined
  visits: Map<string, Visit>
}

const PAUSE_MS = 260
/** After this many steps, it pauses only to let the page draw and take a click on Stop. */
const WATCHED_STEPS = 30
const FRAME_MS = 100

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms))

async function play(
  snippet: Snippet,
  dryRun: boolean,
  signal: AbortSignal,
  show: (run: MockRun) => void,
): Promise<void> {
  const visits = new Map<string, Visit>()
  const logged = new Map<string, unknown>()
  const watched = matchMedia('(prefers-reduced-motion: reduce)').matches ? 0 : WATCHED_STEPS
  let drawnAt = performance.now()

  async function onEvent(name: string, event: unknown): Promise<void> {
    const data = event as { path: string; reason?: string; error?: unknown; message?: string }
    const status = statusAfter(name, data)
    const visit = visits.get(data.path) ?? { path: data.path, status: 'running', parts: [] }
    if (name === 'log') logged.set(data.path, data.message)
    if (!status) return
    visits.set(data.path, Object.assign(visit, { status, error: data.error && errorMessage(data.error) }))
    const slow = status === 'running' && visits.size <= watched
    if (signal.aborted || (!slow && performance.now() - drawnAt < FRAME_MS)) return
    show({ status: 'running', visits })
    await pause(slow ? PAUSE_MS : 0)
    drawnAt = performance.now()
  }

  show({ status: 'running', visits })
  try {
    const given = { mocks: readMap('Mocks', snippet.mocks), vars: readMap('Vars', snippet.vars) }
    const format = isFlowPath(snippet.path) ? 'jsonc' : 'loop'
    const options = { ...given, format, files: snippet.files ?? {}, dryRun, signal, onEvent } as const
    const { log, exchanges } = await runMockWithAnswers(snippet.text, options)
    for (const { call, answer } of exchanges) {
      const output = answer.error === undefined ? toText(answer.output) : ''
      visits.get(call.path)?.parts.push({ name: 'Asked', text: call.text }, { name: 'Output', text: output })
    }
    for (const [path, output] of [...logged, ...Object.entries(log.outputs)]) {
      const parts = visits.get(path)?.parts
      if (parts?.length === 0) parts.push({ name: 'Output', text: toText(output) })
    }
    show({ status: log.status, error: log.error, visits })
  } catch (error) {
    show({ status: 'failed', error: errorMessage(error), visits })
  }
}

interface MockRunner {
  run: MockRun | undefined
  start(snippet: Snippet, dryRun: boolean): void
  stop(): void
  /** Stops it, and forgets it. */
  clear(): void
}

export function useMockRun(): MockRunner {
  const [run, setRun] = useState<MockRun>()
  const current = useRef<AbortController | undefined>(undefined)
  const stop = (): void => current.current?.abort()
  return {
    run,
    stop,
    start(snippet, dryRun): void {
      stop()
      const own = new AbortController()
      current.current = own
      void play(snippet, dryRun, own.signal, (next) => current.current === own && setRun(next))
    },
    clear(): void {
      stop()
      current.current = undefined
      setRun(undefined)
    },
  }
}
