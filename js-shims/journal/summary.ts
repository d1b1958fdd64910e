import type { RunStatus } from '../generated/engine.js'
import { Secrets } from '../secrets/secrets.js'
import { errorMessage } from '../util/values.js'
import type { HistoryRun } from './history-store.js'
import { JournalIndex } from './journal-index.js'
import { secretsIn } from './marks.js'
import { JournalReader, readEnds } from './reader.js'
import { usageIn } from './records.js'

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
  limitReached?: boolean
  branch?: string
  pullRequest?: string
}

/** For a run that has stopped, this reads only the two ends of its journal. */
export function summarize(run: HistoryRun): Summary {
  const { id, directory } = run
  try {
    const running = directory.owner() !== undefined
    const { first, last } = readEnds(directory.journal)
    const head = { loop: first?.loop, file: first?.command?.file, startedAt: first?.at }
    if (last?.type === 'stop' && !running) {
      const { type, seq, secrets, status, at, usage, warnings, ...ending } = last
      // An older release saved the error as it was.
      if (ending.error && first) ending.error = secretsIn(JournalIndex.of([first]), new Secrets({})).mask(ending.error)
      return { id, status, ...head, finishedAt: at, costUsd: usage.costUsd, ...ending }
    }
    const { costUsd } = usageIn(new JournalReader(directory.journal))
    return { id, status: running ? 'running' : 'interrupted', ...head, costUsd }
  } catch (error) {
    return { id, status: 'unreadable', error: errorMessage(error) }
  }
}
