import { rmSync } from 'node:fs'
import { isOurs } from '../../js-shims/fs/scratch.js'
import { endSurvivors } from '../../js-shims/journal/attach.js'
import { HistoryRun } from '../../js-shims/journal/history-store.js'
import { ofType } from '../../js-shims/journal/records.js'
import { summarize } from '../../js-shims/journal/summary.js'
import { count } from '../runtime/progress/format.js'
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
    const wanted = (run: HistoryRun): boolean => {
      const { status } = summarize(run)
      return status !== 'unreadable' && (id !== undefined || all || status === 'completed')
    }
    let deleted = 0
    for (const run of candidates.filter(wanted)) if (await remove(run)) deleted++
    const left = candidates.length - deleted
    console.log(`Deleted ${count(deleted, 'run')}${left > 0 ? `, and left ${left} that did not complete` : ''}.`)
    return id && left > 0 ? EXIT.failed : EXIT.done
  },
})

/** False for a run that is going on. */
async function remove(run: HistoryRun): Promise<boolean> {
  if (run.directory.lock(1) !== undefined) return false
  try {
    const { records } = run.read()
    await endSurvivors(records)
    const scratch = ofType(records, 'scratch').flatMap(({ path }) => path ?? [])
    for (const path of [...scratch.filter(isOurs), run.directory.path]) rmSync(path, { recursive: true, force: true })
    return true
  } finally {
    run.directory.unlock()
  }
}
