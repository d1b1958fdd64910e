// The CLI's runs: a directory each under `.loop/runs/`, whose journal is the run's whole history.

import { existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { ifExists, randomName } from '../files.js'
import type { History } from '../generated/engine.js'
import type { Vars } from '../scope.js'
import { RunDirectory } from './directory.js'
import { JournalFile, readJournal } from './file.js'
import { Journal } from './journal.js'
import { Outside } from './outside.js'
import type { Numbered, StartRecord, StopRecord } from './records.js'
import { startRecord } from './start.js'
import type { Stopped, Store } from './store.js'

const RUNS = join('.loop', 'runs')

export interface Attempt extends Pick<History, 'from' | 'planOnly'> {
  loop: string
  vars: Vars
  command: StartRecord['command']
}

export class HistoryRun {
  readonly id: string
  readonly directory: RunDirectory

  constructor(id: string) {
    this.id = id
    this.directory = new RunDirectory(resolve(RUNS, id))
  }

  /** Ids sort by when their runs started. */
  static create(): HistoryRun {
    mkdirSync('.loop', { recursive: true })
    mkdirSync(RUNS, { recursive: true, mode: 0o700 })
    const ignore = join(RUNS, '.gitignore')
    if (!statSync(ignore, { throwIfNoEntry: false })?.size) writeFileSync(ignore, '*\n')
    const now = new Date()
    const time = now.toISOString().replaceAll(/[-:]/g, '').replace('T', '-').slice(0, 15)
    return new HistoryRun(`${time}-${now.getMilliseconds().toString(36).padStart(2, '0')}${randomName().slice(0, 4)}`)
  }

  /** Newest first. */
  static all(): HistoryRun[] {
    const ids = (ifExists(() => readdirSync(RUNS)) ?? []).sort().reverse()
    return ids.map((id) => new HistoryRun(id)).filter(({ directory }) => existsSync(directory.journal))
  }

  /** The run whose id starts or ends with `id`, or else the latest. */
  static find(id: string | undefined): HistoryRun {
    const all = HistoryRun.all()
    const [run, other] = id ? all.filter((run) => run.id.startsWith(id) || run.id.endsWith(id)) : all.slice(0, 1)
    if (!run) throw new Error(`there is no run ${id ? `"${id}" ` : ''}in ${resolve(RUNS)}`)
    if (other) throw new Error(`"${id}" could be ${run.id} or ${other.id}`)
    return run
  }

  read(): ReturnType<typeof readJournal> {
    return ifExists(() => readJournal(this.directory.journal)) ?? { records: [], length: 0 }
  }

  lock(): void {
    const owner = this.directory.lock()
    if (owner) throw new Error(`run ${this.id} is still going on, in process ${owner}`)
  }

  /** The caller has taken the lock, unless it only plans. Closing the store releases it. */
  open({ loop, vars, command, from, planOnly }: Attempt, past: { records: Numbered[]; length: number }): Store {
    const { directory } = this
    const journal = new Journal(past.records, (held) => {
      if (planOnly) return undefined
      const file = new JournalFile(directory.journal, past.length)
      file.append(held.join('\n'), false)
      return file
    })
    journal.append({ ...startRecord(loop, vars, past.records), command })
    const outside = new Outside()
    outside.load(past.records)
    return {
      journal,
      directory,
      outside,
      history: { ...journal.history, from, planOnly, resumedFrom: past.records.length > 0 ? this.id : undefined },
      end(): void {},
      close(log): void {
        try {
          if (log) journal.append({ type: 'stop', at: log.finishedAt, ...stopOf(log) })
        } catch {
          // The run has reported this failure already, and will be listed as interrupted.
        }
        journal.close()
        directory.unlock()
      },
    }
  }
}

function stopOf({ status, usage, failedItems, failedStep, error }: Stopped): Omit<StopRecord, 'type' | 'at'> {
  return { status, usage, failedItems, failedStep, error }
}
