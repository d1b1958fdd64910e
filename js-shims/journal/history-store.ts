// The CLI's runs: a directory each in the project's runs folder, whose journal is the run's whole history.

import { existsSync, mkdirSync, readdirSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { cannotWrite, hasCode, ifExists, randomName } from '../fs/files.js'
import type { History } from '../generated/engine.js'
import type { Vars } from '../run/scope.js'
import { RunDirectory } from './directory.js'
import { EffectsAndWaits } from './effects-and-waits.js'
import { JournalFile } from './file.js'
import { Journal } from './journal.js'
import { JournalIndex } from './journal-index.js'
import { JournalReader } from './reader.js'
import { type JournalRecord, type StartRecord, type StopRecord, usageIn } from './records.js'
import { createRunsFolder, RUNS, runsFolder, settleRunsFolder } from './runs-folder.js'
import { startRecord } from './start.js'
import type { Stopped, Store } from './store.js'

/** Ids sort by when their runs started. */
export function newRunId(): string {
  const now = new Date(Date.now())
  const time = now.toISOString().replaceAll(/[-:]/g, '').replace('T', '-').slice(0, 15)
  return `${time}-${now.getMilliseconds().toString(36).padStart(2, '0')}${randomName().slice(0, 4)}`
}

export interface Attempt extends Pick<History, 'from' | 'planOnly'> {
  loop: string
  vars: Vars
  command: StartRecord['command']
}

export class HistoryRun {
  readonly id: string
  readonly directory: RunDirectory
  readonly #project: string

  constructor(id: string, project = '.') {
    this.id = id
    this.#project = resolve(project)
    this.directory = new RunDirectory(join(runsFolder(project), id))
  }

  /** A new run, with its lock taken. Undefined where the project cannot be written to. */
  static async begin(first: Attempt, project = '.'): Promise<{ run: HistoryRun; store: Store } | undefined> {
    try {
      createRunsFolder(project)
      const run = new HistoryRun(newRunId(), project)
      await run.lock()
      return { run, store: run.open(first, run.read()) }
    } catch (error) {
      // Node reports a read-only file system as ENOENT when it makes directories.
      if (hasCode(error, 'EROFS', 'ENOENT', 'EACCES', 'EPERM', 'EEXIST', 'ENOTDIR')) return undefined
      throw cannotWrite(RUNS, (error as Error).cause ?? error)
    }
  }

  /** Newest first. */
  static all(): HistoryRun[] {
    const ids = (ifExists(() => readdirSync(runsFolder('.'))) ?? []).sort().reverse()
    return ids.map((id) => new HistoryRun(id)).filter(({ directory }) => existsSync(directory.journal))
  }

  /** The run whose id starts or ends with `id`, or else the latest. */
  static find(id: string | undefined): HistoryRun {
    if (id && /^[\w-]+$/.test(id) && existsSync(new HistoryRun(id).directory.journal)) return new HistoryRun(id)
    const all = HistoryRun.all()
    const [run, other] = id ? all.filter((run) => run.id.startsWith(id) || run.id.endsWith(id)) : all.slice(0, 1)
    if (!run) throw new Error(`there is no run ${id ? `"${id}" ` : ''}in ${resolve(RUNS)}`)
    if (other) throw new Error(`"${id}" could be ${run.id} or ${other.id}`)
    return run
  }

  /** Throws if the journal is damaged. */
  read(): JournalIndex<JournalReader> {
    return new JournalIndex(new JournalReader(this.directory.journal))
  }

  async lock(): Promise<void> {
    const owner = await this.directory.lock()
    if (owner) throw new Error(`run ${this.id} is still going on, in process ${owner}`)
  }

  /** Says what the next resume is to run. The caller has taken the lock. */
  note({ loop, vars, command }: Attempt): void {
    this.#append((past) => ({ ...startRecord(loop, vars, past), command }))
  }

  /** Records an end that the run itself could not. The caller has taken the lock. */
  conclude(status: StopRecord['status'], error: string | undefined): void {
    const at = new Date().toISOString()
    this.#append(({ records }) => ({ type: 'stop', at, status, usage: usageIn(records), failedItems: 0, error }))
  }

  #append(make: (past: JournalIndex) => JournalRecord): void {
    const past = this.read()
    const file = new JournalFile(this.directory.journal, past.records.length)
    try {
      file.append([JSON.stringify({ seq: past.lastSeq + 1, ...make(past) })], false)
    } finally {
      file.close()
    }
  }

  /** The caller has taken the lock, unless it only plans. Closing the store releases it. */
  open({ loop, vars, command, from, planOnly }: Attempt, past: JournalIndex<JournalReader>): Store {
    const [{ directory, id }, project] = [this, this.#project]
    let file: JournalFile | undefined
    const closePast = past.records.keepOpen()
    const journal = new Journal(past, (held) => {
      if (planOnly) return undefined
      file = new JournalFile(directory.journal, past.records.length)
      file.append(held, false)
      return file
    })
    journal.append({ ...startRecord(loop, vars, past), command })
    const effectsAndWaits = new EffectsAndWaits()
    effectsAndWaits.load(past.effectsAndWaits())
    return {
      journal,
      directory,
      effectsAndWaits,
      history: { loop: past.start?.loop, from, planOnly, resumedFrom: past.lastSeq > 0 ? this.id : undefined },
      end(): void {},
      close(log): void {
        try {
          if (log) journal.append({ type: 'stop', at: log.finishedAt, ...stopOf(log) })
          if (file && !existsSync(directory.journal)) saveAgain(file, id, project)
        } catch {
          // The run has reported this failure already, and will be listed as interrupted.
        }
        journal.close()
        closePast()
        directory.unlock()
        // A step may have deleted the link.
        settleRunsFolder(project)
      },
    }
  }
}

/** A step has deleted the run's folder, as `rm -rf .git` does. The journal is still open, so the run can be kept. */
function saveAgain(file: JournalFile, id: string, project: string): void {
  if (!existsSync(project)) return
  createRunsFolder(project)
  const { directory } = new HistoryRun(id, project)
  mkdirSync(directory.path, { recursive: true, mode: 0o700 })
  file.copyTo(directory.journal)
}

function stopOf(log: Stopped): Omit<StopRecord, 'type' | 'at'> {
  const { status, usage, failedItems, failedStep, error, limitReached, warnings, worktree } = log
  const branch = worktree?.outcome === 'unchanged' || worktree?.outcome === 'merged' ? undefined : worktree?.branch
  return { status, usage, failedItems, failedStep, error, limitReached, warnings, branch, pullRequest: worktree?.url }
}
