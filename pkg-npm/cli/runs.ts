import { HistoryRun } from '../../js-shims/journal/history-store.js'
import { type Summary, summarize } from '../../js-shims/journal/summary.js'
import { count, dollars, oneLine, table } from '../runtime/progress/format.js'
import { type Command, command, EXIT } from './command.js'

export const runs: Command = command({
  summary: 'List the runs that were started in this directory, newest first',
  operands: '',
  options: { json: { type: 'boolean', help: 'Print a JSON array' } },
  async run(_, { json }): Promise<number> {
    const all = HistoryRun.all().map(summarize)
    if (json) console.log(JSON.stringify(all, null, 2))
    else console.log(all.length > 0 ? table([['ID', 'LOOP', 'STATUS', 'COST', ''], ...all.map(row)]) : 'No runs yet.')
    return EXIT.done
  },
})

function row({ id, loop = '', status, costUsd, failedItems, failedStep, error }: Summary): string[] {
  const note = error
    ? `${failedStep ? `${failedStep}: ` : ''}${error}`
    : failedItems
      ? `${count(failedItems, 'item')} failed`
      : ''
  return [id, oneLine(loop, 30), status, costUsd ? dollars(costUsd) : '', oneLine(note, 70)]
}
