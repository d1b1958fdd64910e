// What `run`, `resume` and `approve` share: checking a file, running it with a display, and saying how it ended.

import { NullSession, type Session } from '../../js-shims/browser/session.js'
import type { Gate } from '../../js-shims/journal/effects-and-waits.js'
import type { Store } from '../../js-shims/journal/store.js'
import type { Vars } from '../../js-shims/run/scope.js'
import { Secrets } from '../../js-shims/secrets/secrets.js'
import { errorMessage, toJson } from '../../js-shims/util/values.js'
import { loadLoop } from '../api/load.js'
import type { Loop } from '../api/loop.js'
import { checkFile } from '../language/check.js'
import { printable, usesColor } from '../runtime/progress/format.js'
import type { Events } from '../runtime/progress/plain.js'
import { printError } from '../runtime/progress/print-line.js'
import type { RunLog, RunOptions } from '../runtime/run.js'
import { maskData } from '../runtime/run-log.js'
import { importActions } from './actions.js'
import { EXIT, UsageError } from './command.js'
import { FORMAT_OPTION, formatOf } from './output-format.js'
import { stopOnSignals } from './signals.js'

export const OUTPUT_OPTIONS = {
  headed: { type: 'boolean', help: "Show the browser's window" },
  json: { type: 'boolean', help: 'Print only the run log, as JSON' },
  'output-format': FORMAT_OPTION,
  quiet: { type: 'boolean', short: 'q', help: 'Print nothing but failures and warnings' },
} as const

export const VAR_OPTION = {
  type: 'string',
  multiple: true,
  value: 'NAME=VALUE',
  help: 'Set a var. Repeat it for more',
} as const

export const MAX_COST_OPTION = {
  type: 'string',
  value: 'USD',
  help: 'The most that the run may spend, over all its resumes',
} as const

export function parseCost(text: string | undefined): number | undefined {
  if (text !== undefined && !/^\d*\.?\d+$/.test(text))
    throw new UsageError(`--max-cost needs dollars, such as 2.50, not "${text}"`)
  return text === undefined ? undefined : Number(text)
}

export interface Output extends Pick<RunOptions, 'mocks' | 'dryRun' | 'record' | 'overlay'> {
  maxCost?: number
  headed?: boolean
  json?: boolean
  'output-format'?: string
  quiet?: boolean
}

export interface Loaded {
  loop: Loop
  session: Session
}

/** A run that can go on later. */
export interface Saved {
  id: string
  store?: Store
  /** What a command needs, besides the id, to find it. */
  flags?: string
  gates(): Gate[]
}

export function savedIn(id: string, store: Store): Saved {
  return { id, store, gates: () => store.effectsAndWaits.gates() }
}

const print = console.log

export function parseVars(pairs: string[] = []): Vars {
  const parse = (pair: string): [string, string] => {
    const equals = pair.indexOf('=')
    if (equals < 1) throw new UsageError(`--var needs NAME=VALUE, not "${pair}"`)
    return [pair.slice(0, equals), pair.slice(equals + 1)]
  }
  return Object.fromEntries(pairs.map(parse))
}

/** The loop, unless it must not run with these vars. Either way its problems are printed. */
export async function loadChecked(
  file: string,
  module: string | undefined,
  vars: Vars,
  { headed, skipPermissions, free, ...output }: Output & { skipPermissions?: boolean; free?: boolean; var?: string[] },
): Promise<Loaded | undefined> {
  // What a custom action prints must not end up in the JSON.
  if (formatOf(output) !== 'text') console.log = console.info = console.debug = console.error
  const actions = await importActions(module)
  const color = usesColor(process.stderr)
  const newVars = Object.keys(parseVars(output.var))
  const checked = checkFile(file, { customActions: Object.keys(actions), vars: Object.keys(vars), newVars, color })
  if (checked.report) console.error(checked.report)
  if (!checked.ok) return undefined
  const { browser } = checked
  const session =
    browser && !free
      ? await (await import('../api/browser-session.js')).sessionFor(browser, vars, headed)
      : new NullSession('cli')
  return { loop: loadLoop(file, actions, { skipPermissions }), session }
}

/** Runs the loop and gives the exit code. `saved` is absent if the run cannot be journaled. */
export async function attempt(
  { loop, session }: { loop: Events & Pick<Loop, 'run'>; session?: Session },
  vars: Vars,
  saved: Saved | undefined,
  output: Output,
): Promise<number> {
  const format = formatOf(output)
  const silent = format !== 'text' || output.quiet
  if (format === 'stream-json') (await import('../runtime/progress/stream.js')).streamEvents(loop, print)
  const live = !silent && process.stdout.isTTY && process.env.TERM !== 'dumb'
  const stopDisplay = live ? (await import('../runtime/progress/live.js')).showLive(loop) : undefined
  const failedItems = output.quiet ? watchFailedItems(loop) : undefined
  const stop = stopOnSignals()
  const options = {
    session,
    vars,
    signal: stop.signal,
    quiet: silent || live,
    store: saved?.store,
    applyOnSuccess: true,
    budget: { usd: output.maxCost },
    mocks: output.mocks,
    dryRun: output.dryRun,
    record: output.record,
    overlay: output.overlay,
    secrets: new Secrets(),
  }
  const log = await loop
    .run(options)
    .finally(stopDisplay)
    .finally(() => session?.destroy())

  const named = (): RunLog => ({ ...(saved && { id: saved.id }), ...maskData(log, options.secrets) })
  if (format === 'json') print(logAsJson(named(), 2))
  else if (format === 'stream-json') print(logAsJson({ type: 'result', ...named() }))
  else if (!silent) for (const line of whereTheWorkIs(log)) print(printable(line))
  for (const { path, message } of log.warnings ?? []) printError(printable(`warning: ${path}: ${message}`))
  for (const [path, message] of (log.failedItems > 0 && failedItems) || []) {
    printError(printable(`error: item ${path} failed: ${message}`))
  }
  const alreadyOnScreen = live && process.stderr.isTTY && log.failedStep
  if (log.status === 'failed' && !alreadyOnScreen) {
    printError(printable(`error: ${log.failedStep ? `step "${log.failedStep}" failed: ` : ''}${log.error}`))
  }
  if (!silent && log.calls) print('This was a free run: no worker, command, browser or message was started.')
  if (log.status === 'completed') return EXIT.done
  if (saved) printError(printable(nextCommands(saved, log, options.secrets)))
  if (log.status === 'suspended') return EXIT.suspended
  return stop.exitCode ?? (log.limitReached ? EXIT.limit : EXIT.failed)
}

/** The error of each item whose last try failed, by its path. */
function watchFailedItems(events: Events): Map<string, string> {
  const failed = new Map<string, string>()
  events.on('item:error', ({ path, error }) => failed.set(path, error.message))
  events.on('item:complete', ({ path }) => failed.delete(path))
  return failed
}

function whereTheWorkIs({ scratchDir, worktree, otherWorktrees = [] }: RunLog): string[] {
  const lines = [...(worktree ? [worktree] : []), ...otherWorktrees].map(
    ({ outcome, repo, path, branch, baseBranch, url }) => {
      if (outcome === 'unchanged') return `Nothing was changed in ${repo}`
      if (outcome === 'merged') return `The work is merged into ${baseBranch}`
      return outcome === 'pr'
        ? `Pull request: ${url}`
        : `The work is on the branch ${branch}${outcome ? '' : `, in ${path}`}`
    },
  )
  return scratchDir ? [...lines, `Workers left files in ${scratchDir}`] : lines
}

function nextCommands(saved: Saved, { status }: RunLog, secrets: Secrets): string {
  const [id, gates] = [saved.id + (saved.flags ?? ''), status === 'suspended' ? saved.gates() : []]
  if (gates.length === 0) return `To go on: npx loop-sdk resume ${id}`
  const lines = gates.map(({ key, question }) => {
    const choice = gates.length > 1 ? ` --key '${key.replaceAll("'", "'\\''")}'` : ''
    return `${key}: ${secrets.mask(question?.trimEnd() ?? 'waits for an answer')}\nTo go on: npx loop-sdk approve ${id}${choice}`
  })
  return `${lines.join('\n')}\nAdd --reject to refuse.`
}

/** An output that JSON cannot hold, such as a cycle, must not cost the user the rest of the log. */
function logAsJson(log: RunLog & { type?: string }, indent?: number): string {
  const outputs = Object.entries(log.outputs).map(([name, output]) => {
    try {
      if (typeof output === 'object') toJson(output)
      return [name, output]
    } catch (error) {
      return [name, `[not JSON: ${errorMessage(error)}]`]
    }
  })
  return toJson({ ...log, outputs: Object.fromEntries(outputs) }, indent)
}
