import type { RunStatus } from '../../js-shims/generated/engine.js'
import { readEnds } from '../../js-shims/journal/file.js'
import type { HistoryRun } from '../../js-shims/journal/history-store.js'
import { ofType } from '../../js-shims/journal/records.js'
import { errorMessage } from '../../js-shims/values.js'

export interface Summary {
  id: string
  /** A run whose process died is `interrupted`. */
  status: RunStatus | 'running' | 'interrupted' | 'unreadable'
  loop?: string
  file?: string
  startedAt?: string
  finishedAt?: string
  costUsd?: number
  failedItems?: number
  failedStep?: string
  error?: string
}

/** For a run that has stopped, this reads only the two ends of its journal. */
export function summarize(run: HistoryRun): Summary {
  const { id, directory } = run
  try {
    const running = directory.owner() !== undefined
    const { first, last } = readEnds(directory.journal)
    const head = { loop: first?.loop, file: first?.command?.file, startedAt: first?.at }
    if (last?.type === 'stop' && !running) {
      const { status, at, usage, failedItems, failedStep, error } = last
      return { id, status, ...head, finishedAt: at, costUsd: usage.costUsd, failedItems, failedStep, error }
    }
    const costUsd = ofType(run.read().records, 'usage').reduce((sum, { usage }) => sum + usage.costUsd, 0)
    return { id, status: running ? 'running' : 'interrupted', ...head, costUsd }
  } catch (error) {
    return { id, status: 'unreadable', error: errorMessage(error) }
  }
}
