// Progress as lines that are never redrawn.

import type { Listener, Payload } from '../../../js-shims/util/emitter.js'
import type { LoopCompleteEvent, LoopEvents } from '../events.js'
import { count, dollars, duration, oneLine, type Paint, painter, printable } from './format.js'
import { printLine } from './print-line.js'

/** A `Loop` or an `Emitter`. */
export interface Events {
  on<Name extends keyof LoopEvents>(name: Name, listener: Listener<Payload<LoopEvents, Name>>): unknown
}

/** Prints a line for everything that a run does. */
export function printPlain(events: Events): void {
  printResults(events)
  printActivity(events)
}

/** What is worth keeping on the screen: results, failures and the loop's own log lines. */
export function printResults(events: Events): void {
  const paint = painter(process.stdout)
  const note = (mark: string, path: string, text: string): void => printLine(`${mark} ${printable(`${path}${text}`)}`)

  events.on('loop:start', ({ loop, totalSteps }) => {
    printLine(`${paint('bold', printable(loop))} ${paint('dim', `(${count(totalSteps, 'step')})`)}`)
  })
  events.on('step:complete', ({ path, durationMs }) => {
    printLine(`${paint('green', '✓')} ${printable(path)} ${paint('dim', duration(durationMs))}`)
  })
  events.on('step:error', ({ path, error }) => note(paint('red', '✗'), path, `: ${error.message}`))
  events.on('item:error', ({ path, error }) => note(paint('red', '✗'), path, `: ${error.message}`))
  for (const level of ['step', 'substep'] as const) {
    events.on(`${level}:skip`, ({ path, reason, error }) => {
      if (reason !== 'checkpoint') note(paint('yellow', '-'), path, ` skipped${error ? `: ${error.message}` : ''}`)
      else if (level === 'step') printLine(paint('dim', `✓ ${printable(path)} (done earlier)`))
    })
    events.on(`${level}:retry`, ({ path, plugin, attempt, delay, error }) => {
      const next = plugin === 'reflexion' ? 'asking once more' : `retry ${attempt}`
      note(paint('yellow', '↻'), path, `: ${error.message} (${next}${delay ? ` in ${duration(delay)}` : ''})`)
    })
  }
  events.on('agent', ({ kind, isError, path, text }) => {
    if (kind === 'text' && isError) note(paint('yellow', '!'), path, `: ${text}`)
  })
  events.on('worktree:created', ({ branch, path }) => printLine(paint('dim', printable(`${branch} in ${path}`))))
  events.on('log', ({ message, path, data }) => {
    const item = /^.*\]/.exec(path)?.[0]
    const text = process.stdout.isTTY ? printable(String(message)) : message
    printLine(item ? `${paint('dim', `${printable(item)}:`)} ${text}` : text, data)
  })
  events.on('loop:suspend', ({ step, key }) => note(paint('yellow', '…'), step, ` waits for "${key}"`))
  events.on('loop:complete', (event) => printLine(summary(event, paint)))
}

/** What a live display shows only while it lasts. */
function printActivity(events: Events): void {
  const paint = painter(process.stdout)
  const aside = (text: string): void => printLine(paint('dim', printable(text)))
  events.on('step:start', ({ path, index, total }) => aside(`→ ${path} (${index + 1}/${total})`))
  events.on('substep:complete', ({ path, durationMs }) => aside(`  ✓ ${path} ${duration(durationMs)}`))
  events.on('agent', ({ kind, path, tool, detail = '' }) => {
    if (kind === 'tool_use') aside(`  ${path}: ${tool} ${oneLine(detail, 120)}`)
  })
}

function summary({ loop, status, durationMs, usage, failedItems }: LoopCompleteEvent, paint: Paint): string {
  const color = status === 'failed' ? 'red' : status === 'completed' && failedItems === 0 ? 'green' : 'yellow'
  const parts = [`${printable(loop)} ${paint(color, status)} in ${duration(durationMs)}`]
  if (failedItems > 0) parts.push(paint('red', `${count(failedItems, 'item')} failed`))
  if (usage.costUsd > 0) parts.push(dollars(usage.costUsd))
  return parts.join(' · ')
}
