import { revive } from '../../js-shims/journal/codec.js'
import { HistoryRun } from '../../js-shims/journal/history-store.js'
import type { Numbered, StepRecord } from '../../js-shims/journal/records.js'
import { savedVars } from '../../js-shims/journal/start.js'
import { StateLog } from '../../js-shims/journal/state-log.js'
import { State } from '../../js-shims/state.js'
import { toJson, toText } from '../../js-shims/values.js'
import { dollars, duration, printable } from '../progress/format.js'
import { type Command, command, EXIT } from './command.js'
import { summarize } from './summary.js'

interface ShownStep extends Pick<StepRecord, 'path' | 'status' | 'durationMs' | 'error'> {
  /** Over all its tries, in every attempt at the run. */
  costUsd: number
  prompts: string[]
  output?: unknown
}

export const show: Command = command({
  summary: "Show a run's steps, with their prompts, outputs, cost and time",
  operands: '[ID]',
  options: { json: { type: 'boolean', help: 'Print it as JSON' } },
  async run([id], { json }): Promise<number> {
    const run = HistoryRun.find(id)
    const { records } = run.read()
    const [summary, vars, steps] = [summarize(run), savedVars(records), stepsOf(records)]
    if (json) {
      console.log(toJson({ ...summary, vars, steps }, 2))
      return EXIT.done
    }
    const { loop, status, file, startedAt, costUsd } = summary
    const head = [
      `${loop} ${status}${costUsd ? ` · ${dollars(costUsd)}` : ''}`,
      `${run.id} · ${file} · started ${startedAt}`,
    ]
    const given = Object.entries(vars).map(([name, value]) => `${name} = ${toText(value)}`)
    console.log(printable([[...head, ...given].join('\n'), ...steps.map(describe)].join('\n\n')))
    return EXIT.done
  },
})

/** Each path once, as it last ended. */
function stepsOf(records: Numbered[]): ShownStep[] {
  const steps = new Map<string, ShownStep>()
  const log = new StateLog(records as never)
  for (const record of records) {
    if (record.type !== 'step' && record.type !== 'prompt' && record.type !== 'usage') continue
    const { path } = record
    if (record.type === 'step' && (record.kind === 'try' || record.kind === 'file')) continue
    if (record.type === 'step' && record.kind === 'item' && record.status === 'forgotten') {
      steps.delete(path)
      continue
    }
    const step = steps.get(path) ?? { path, status: 'unfinished', costUsd: 0, prompts: [] }
    steps.set(path, step)
    if (record.type === 'prompt') step.prompts.push(record.prompt)
    if (record.type === 'usage') step.costUsd += record.usage.costUsd
    if (record.type !== 'step') continue
    const written = new State()
    log.restore(written, record.seq)
    const output = revive(record.output) ?? written.get(path.slice(path.lastIndexOf('/') + 1))
    const status = record.status === 'forgotten' ? 'unfinished' : record.status
    Object.assign(step, { status, durationMs: record.durationMs, error: record.error, output })
  }
  return [...steps.values()]
}

function describe({ path, status, durationMs, costUsd, prompts, output, error }: ShownStep): string {
  const facts = [
    status,
    ...(durationMs === undefined ? [] : [duration(durationMs)]),
    ...(costUsd ? [dollars(costUsd)] : []),
  ]
  const block = (label: string, text: string | undefined): string =>
    text ? `\n  ${label}: ${text.trimEnd().replaceAll('\n', '\n    ')}` : ''
  const asked = prompts.map((prompt) => block('prompt', prompt)).join('')
  return `${path} (${facts.join(' · ')})${asked}${block('output', toText(output))}${block('error', error)}`
}
