import { rmSync } from 'node:fs'
import { isOurs } from '../../js-shims/fs/scratch.js'
import { endSurvivors } from '../../js-shims/journal/attach.js'
import { HistoryRun } from '../../js-shims/journal/history-store.js'
import { JournalIndex } from '../../js-shims/journal/journal-index.js'
import { JournalReader, NewerFormatError } from '../../js-shims/journal/reader.js'
import type { Numbered } from '../../js-shims/journal/records.js'
import { summarize } from '../../js-shims/journal/summary.js'
import { errorMessage } from '../../js-shims/util/values.js'
import { count } from '../runtime/progress/format.js'
import { printError } from '../runtime/progress/print-line.js'
import { type Command, command, EXIT, UsageError } from './command.js'

export const prune: Command = command({
  summary: 'Delete completed runs, or one run, with the files that workers left in their scratch directories',
  operands: '[ID]',
  options: {
    all: { type: 'boolean', help: 'Also delete the runs that could still be resumed' },
    keep: { type: 'string', value: 'N', help: 'Leave the newest N runs' },
  },
  async run([id], { all, keep = '0' }): Promise<number> {
    if (!/^\d+$/.test(keep)) throw new UsageError(`--keep needs a whole number, not "${keep}"`)
    const candidates = id ? [HistoryRun.find(id)] : HistoryRun.all().slice(Number(keep))
    const isWanted = (run: HistoryRun): boolean => id !== undefined || all || summarize(run).status === 'completed'
    let [deleted, failed] = [0, 0]
    for (const run of candidates.filter(isWanted)) {
      try {
        if (await remove(run)) deleted++
      } catch (error) {
        printError(`cannot delete run ${run.id}: ${errorMessage(error)}`)
        failed++
      }
    }
    const left = candidates.length - deleted - failed
    console.log(`Deleted ${count(deleted, 'run')}${left > 0 ? `, and left ${left} that did not complete` : ''}.`)
    return failed > 0 || (id && left > 0) ? EXIT.failed : EXIT.done
  },
})

/** False for a run that is going on. */
async function remove(run: HistoryRun): Promise<boolean> {
  if (run.directory.tryLock() !== undefined) return false
  try {
    const past = new JournalIndex({ [Symbol.iterator]: () => untilDamage(run), get: () => undefined })
    await endSurvivors(past)
    const scratch = [...past.scratchPaths].filter(isOurs)
    for (const path of [...scratch, run.directory.path]) rmSync(path, { recursive: true, force: true })
    return true
  } finally {
    run.directory.unlock()
  }
}

/** A damaged run can be deleted too. One that a later release wrote is left for that release. */
function* untilDamage(run: HistoryRun): Generator<Numbered> {
  try {
    yield* new JournalReader(run.directory.journal)
  } catch (error) {
    if (error instanceof NewerFormatError) throw error
  }
}
