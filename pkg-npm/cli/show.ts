import { once } from 'node:events'
import { hasCode } from '../../js-shims/fs/files.js'
import { HistoryRun } from '../../js-shims/journal/history-store.js'
import { JournalIndex } from '../../js-shims/journal/journal-index.js'
import { secretsIn } from '../../js-shims/journal/marks.js'
import { savedVars } from '../../js-shims/journal/start.js'
import { outputText, type ShownStep, ShownSteps } from '../../js-shims/journal/steps.js'
import { type Summary, summarize } from '../../js-shims/journal/summary.js'
import type { Vars } from '../../js-shims/run/scope.js'
import { toJson, toText } from '../../js-shims/util/values.js'
import { dollars, duration, printable } from '../runtime/progress/format.js'
import { printLine } from '../runtime/progress/print-line.js'
import { type Command, command, EXIT } from './command.js'
import { isOnTemporal, TEMPORAL_OPTIONS, type TemporalFlags } from './temporal-options.js'

export const show: Command = command({
  summary: "Show a run's steps, with their prompts, outputs, cost and time",
  operands: '[ID]',
  options: { json: { type: 'boolean', help: 'Print it as JSON' }, ...TEMPORAL_OPTIONS },
  async run([id], { json, ...options }): Promise<number> {
    const { summary, past } = isOnTemporal(options) ? await readOnTemporal(id, options) : readHere(id)
    const secrets = secretsIn(past)
    const shown = { summary, vars: secrets.maskValue(savedVars(past)), steps: new ShownSteps(past.records, secrets) }
    for (const text of json ? asJson({ ...shown, summary: secrets.maskFields(summary) }) : asText(shown)) {
      if (json) console.log(text)
      else printLine(printable(text))
      if (process.stdout.writableNeedDrain && !(await hasDrained())) break
    }
    return EXIT.done
  },
})

interface Saved {
  summary: Summary
  past: JournalIndex
}

interface Shown {
  summary: Summary
  vars: Vars
  steps: ShownSteps
}

/** False if the reader has gone, as `head` does. */
async function hasDrained(): Promise<boolean> {
  try {
    await once(process.stdout, 'drain')
    return true
  } catch (error) {
    if (hasCode(error, 'EPIPE')) return false
    throw error
  }
}

function readHere(id: string | undefined): Saved {
  const run = HistoryRun.find(id)
  return { past: run.read(), summary: summarize(run) }
}

async function readOnTemporal(id: string | undefined, flags: TemporalFlags): Promise<Saved> {
  const { summary, records } = await (await import('./temporal.js')).readRun(id, flags)
  return { summary, past: JournalIndex.of(records) }
}

/** The lines of one JSON object, a step at a time. */
function* asJson({ summary, vars, steps }: Shown): Generator<string> {
  let last = `${toJson({ ...summary, vars }, 2).slice(0, -'\n}'.length)},\n  "steps": [`
  let comma = ''
  for (const step of steps.read()) {
    yield last + comma
    last = `    ${toJson(step, 2).replaceAll('\n', '\n    ')}`
    comma = ','
  }
  yield `${last}\n  ],${toJson({ warnings: steps.warnings() }, 2).slice('{'.length)}`
}

function* asText({ summary, vars, steps }: Shown): Generator<string> {
  const { id, loop, status, file, startedAt, costUsd } = summary
  yield `${loop} ${status}${costUsd ? ` · ${dollars(costUsd)}` : ''}`
  yield [id, ...(file ? [file] : []), `started ${startedAt}`].join(' · ')
  for (const [name, value] of Object.entries(vars)) yield `${name} = ${toText(value)}`
  for (const step of steps.read()) yield `\n${describe(step)}`
  for (const { path, message } of steps.warnings()) yield `\nwarning: ${path}: ${message}`
}

function describe(step: ShownStep): string {
  const { path, status, durationMs, costUsd, prompts, error } = step
  const facts = [
    status,
    ...(durationMs === undefined ? [] : [duration(durationMs)]),
    ...(costUsd ? [dollars(costUsd)] : []),
  ]
  const block = (label: string, text: string | undefined): string =>
    text ? `\n  ${label}: ${text.trimEnd().replaceAll('\n', '\n    ')}` : ''
  const asked = prompts.map((prompt) => block('prompt', prompt)).join('')
  return `${path} (${facts.join(' · ')})${asked}${block('output', outputText(step))}${block('error', error)}`
}
