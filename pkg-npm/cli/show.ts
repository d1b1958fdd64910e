import { HistoryRun } from '../../js-shims/journal/history-store.js'
import { secretsIn } from '../../js-shims/journal/marks.js'
import type { Numbered } from '../../js-shims/journal/records.js'
import { savedVars } from '../../js-shims/journal/start.js'
import { type ShownStep, stepsOf, warningsOf } from '../../js-shims/journal/steps.js'
import { type Summary, summarize } from '../../js-shims/journal/summary.js'
import { toJson, toText } from '../../js-shims/util/values.js'
import { dollars, duration, printable } from '../runtime/progress/format.js'
import { printLine } from '../runtime/progress/print-line.js'
import { type Command, command, EXIT } from './command.js'
import { isOnTemporal, TEMPORAL_OPTIONS } from './temporal-options.js'

export const show: Command = command({
  summary: "Show a run's steps, with their prompts, outputs, cost and time",
  operands: '[ID]',
  options: { json: { type: 'boolean', help: 'Print it as JSON' }, ...TEMPORAL_OPTIONS },
  async run([id], { json, ...options }): Promise<number> {
    const { summary, records } = isOnTemporal(options)
      ? await (await import('./temporal.js')).readRun(id, options)
      : readHere(id)
    const secrets = secretsIn(records)
    const [vars, steps] = [secrets.maskValue(savedVars(records)), stepsOf(records, secrets)]
    const warnings = warningsOf(records).map((warning) => secrets.maskFields(warning))
    if (json) {
      console.log(toJson({ ...secrets.maskFields(summary), vars, steps, warnings }, 2))
      return EXIT.done
    }
    const { loop, status, file, startedAt, costUsd } = summary
    const head = [
      `${loop} ${status}${costUsd ? ` · ${dollars(costUsd)}` : ''}`,
      [summary.id, ...(file ? [file] : []), `started ${startedAt}`].join(' · '),
    ]
    const given = Object.entries(vars).map(([name, value]) => `${name} = ${toText(value)}`)
    const last = warnings.map(({ path, message }) => `warning: ${path}: ${message}`)
    printLine(printable([[...head, ...given].join('\n'), ...steps.map(describe), ...last].join('\n\n')))
    return EXIT.done
  },
})

function readHere(id: string | undefined): { summary: Summary; records: Numbered[] } {
  const run = HistoryRun.find(id)
  return { records: run.read().records, summary: summarize(run) }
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
