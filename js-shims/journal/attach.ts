import { rmSync } from 'node:fs'
import { isOurs } from '../fs/scratch.js'
import { isRunning } from '../process/identity.js'
import type { Scope } from '../run/scope.js'
import type { JournalIndex } from './journal-index.js'
import type { ChildRecord } from './records.js'
import { savedVars } from './start.js'
import type { Store } from './store.js'

/** Makes a new run go on from what a store holds, and save itself there. */
export async function attach(scope: Scope, { journal, effectsAndWaits, directory, history }: Store): Promise<void> {
  const { run } = scope
  scope.vars = {
    ...savedVars(journal.past),
    ...Object.fromEntries(Object.entries(scope.vars).filter(([, value]) => value !== undefined)),
  }
  run.journal = journal
  run.jobLog = journal
  journal.watchFor(run.secrets)
  run.saveState = (from) => journal.saveStep(from)
  run.effectsAndWaits = effectsAndWaits
  effectsAndWaits.save = (record) => journal.append(record, true)
  effectsAndWaits.drain = (keep) => directory.drain(keep)
  const { scratch, worktrees } = journal.past
  run.scratch.adopt(scratch)
  history.scratchLost = scratch !== run.scratch.path
  run.scratch.onChange = (path) => journal.append({ type: 'scratch', path })
  for (const { lane, tree } of worktrees) run.worktrees.set(lane, tree)
  history.worktreeLost = run.worktrees.open().some(({ path }) => !run.platform.hasDirectory(path))
  if (!history.planOnly) await endSurvivors(journal.past)
}

/** A worker that outlived a crash would work on the same files as the one that replaces it. */
export async function endSurvivors({ openChildren }: JournalIndex): Promise<void> {
  if (openChildren.length > 0) await endChildren(openChildren)
}

export async function endChildren(open: Pick<ChildRecord, 'process' | 'mark' | 'directory'>[]): Promise<void> {
  const { endOrphans } = await import('../process/process.js')
  await Promise.all(open.map(({ mark, process }) => endOrphans(mark, isRunning(process) ? process.pid : undefined)))
  for (const { directory } of open)
    if (directory && isOurs(directory)) rmSync(directory, { recursive: true, force: true })
}
