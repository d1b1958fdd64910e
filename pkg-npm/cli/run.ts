import { NullSession } from '../../js-shims/session.js'
import { errorMessage, toJson } from '../../js-shims/values.js'
import { checkFile } from '../check.js'
import { loadLoop } from '../load.js'
import type { RunLog } from '../loop.js'
import { printable, usesColor } from '../progress/format.js'
import { ACTIONS_OPTION, importActions } from './actions.js'
import { type Command, command, EXIT, UsageError } from './command.js'
import { stopOnSignals } from './signals.js'

export const run: Command = command({
  summary: 'Run a .loop file',
  operands: 'FILE',
  options: {
    var: { type: 'string', multiple: true, value: 'NAME=VALUE', help: 'Set a var. Repeat it for more' },
    json: { type: 'boolean', help: 'Print only the run log, as JSON' },
    quiet: { type: 'boolean', short: 'q', help: 'Print nothing but a failure' },
    actions: ACTIONS_OPTION,
  },
  async run([file = ''], options): Promise<number> {
    const vars = Object.fromEntries((options.var ?? []).map(parseVar))
    const print = console.log
    // Under --json, what a custom action prints must not end up in the JSON.
    if (options.json) console.log = console.info = console.debug = console.error
    const actions = await importActions(options.actions)

    const color = usesColor(process.stderr)
    const checked = checkFile(file, { customActions: Object.keys(actions), vars: Object.keys(vars), color })
    if (checked.report) console.error(checked.report)
    if (!checked.ok) return EXIT.failed

    const loop = loadLoop(file, actions)
    const silent = options.json || options.quiet
    const live = !silent && process.stdout.isTTY && process.env.TERM !== 'dumb'
    const stopDisplay = live ? (await import('../progress/live.js')).showLive(loop) : undefined
    const stop = stopOnSignals()
    const log = await loop
      .run({ session: new NullSession('cli'), vars, signal: stop.signal, quiet: silent || live })
      .finally(stopDisplay)

    if (options.json) print(logAsJson(log))
    else if (log.scratchDir && !silent) print(`Workers left files in ${log.scratchDir}`)
    const alreadyOnScreen = live && process.stderr.isTTY
    if (log.status === 'failed' && !alreadyOnScreen) {
      console.error(printable(`error: step "${log.failedStep}" failed: ${log.steps.at(-1)?.error}`))
    }
    if (log.status === 'completed') return EXIT.done
    return stop.exitCode ?? (log.limitReached ? EXIT.limit : EXIT.failed)
  },
})

function parseVar(pair: string): [string, string] {
  const equals = pair.indexOf('=')
  if (equals < 1) throw new UsageError(`--var needs NAME=VALUE, not "${pair}"`)
  return [pair.slice(0, equals), pair.slice(equals + 1)]
}

/** An output that JSON cannot hold, such as a cycle, must not cost the user the rest of the log. */
function logAsJson(log: RunLog): string {
  const outputs = Object.entries(log.outputs).map(([name, output]) => {
    try {
      if (typeof output === 'object') toJson(output)
      return [name, output]
    } catch (error) {
      return [name, `[not JSON: ${errorMessage(error)}]`]
    }
  })
  return toJson({ ...log, outputs: Object.fromEntries(outputs) }, 2)
}
