import type { PlanEvent } from '../../js-shims/generated/engine.js'
import { gatesIn } from '../../js-shims/journal/effects-and-waits.js'
import { HistoryRun } from '../../js-shims/journal/history-store.js'
import { savedVars } from '../../js-shims/journal/start.js'
import type { Store } from '../../js-shims/journal/store.js'
import type { Vars } from '../../js-shims/run/scope.js'
import type { Loop } from '../api/loop.js'
import { count, printable } from '../runtime/progress/format.js'
import {
  attempt,
  loadChecked,
  MAX_COST_OPTION,
  OUTPUT_OPTIONS,
  type Output,
  parseCost,
  parseVars,
  savedIn,
  VAR_OPTION,
} from './attempt.js'
import { type Command, command, EXIT, UsageError } from './command.js'
import { gateToAnswer } from './gates.js'
import { formatOf } from './output-format.js'
import { DETACH_OPTION, isOnTemporal, TEMPORAL_OPTIONS } from './temporal-options.js'

export const resume: Command = command({
  summary: 'Go on with a run, or run a finished one again after an edit',
  operands: '[ID]',
  options: {
    from: { type: 'string', value: 'STEP', help: 'Run this step again, and those after it' },
    plan: { type: 'boolean', help: 'Only say what would run, and why' },
    var: VAR_OPTION,
    'max-cost': MAX_COST_OPTION,
    ...OUTPUT_OPTIONS,
    ...TEMPORAL_OPTIONS,
    detach: DETACH_OPTION,
  },
  async run([id], options): Promise<number> {
    if (!isOnTemporal(options)) return goOn(HistoryRun.find(id), options)
    if (options.plan) throw new UsageError('--plan is for a run on this machine')
    const changes = { vars: parseVars(options.var), maxCost: parseCost(options['max-cost']) }
    return (await import('./temporal.js')).resumeRun(id, { ...options, ...changes })
  },
})

export const approve: Command = command({
  summary: 'Answer the gate that a run waits at, and go on',
  operands: '[ID]',
  options: {
    key: { type: 'string', value: 'KEY', help: 'Which gate, if the run waits at several' },
    reject: { type: 'boolean', help: 'Refuse, which fails the step' },
    ...OUTPUT_OPTIONS,
    ...TEMPORAL_OPTIONS,
    detach: DETACH_OPTION,
  },
  async run([id], options): Promise<number> {
    if (isOnTemporal(options)) return (await import('./temporal.js')).approveRun(id, options)
    const run = HistoryRun.find(id)
    run.directory.post(gateToAnswer(run.id, gatesIn(run.read()), options.key), !options.reject)
    if (run.directory.owner() === undefined) return goOn(run, options)
    console.error(`The answer is saved, and the run is still going on. If it stops: npx loop-sdk resume ${run.id}`)
    return EXIT.done
  },
})

async function goOn(
  run: HistoryRun,
  options: Output & { from?: string; plan?: boolean; var?: string[]; 'max-cost'?: string },
): Promise<number> {
  const given = parseVars(options.var)
  if (!options.plan) await run.lock()
  try {
    const past = run.read()
    const { command } = past.start ?? {}
    if (!command && past.lastSeq > 0) {
      throw new Error(`run ${run.id} was a prompt. Go on with: npx loop-sdk -p -r ${savedVars(past).session}`)
    }
    if (!command) throw new Error(`run ${run.id} stopped before it had saved anything, so run its file again`)
    const maxCost = parseCost(options['max-cost']) ?? command.maxCost
    const vars = { ...savedVars(past), ...given }
    const loaded = await loadChecked(command.file, command.actions, vars, {
      ...options,
      skipPermissions: command.skipPermissions,
    })
    if (!loaded) return EXIT.failed
    const store = run.open(
      { loop: loaded.loop.name, vars, command: { ...command, maxCost }, from: options.from, planOnly: options.plan },
      past,
    )
    return await (options.plan
      ? plan(loaded.loop, vars, store, { ...options, overlay: command.overlay })
      : attempt(loaded, vars, savedIn(run.id, store), { ...options, maxCost, overlay: command.overlay }))
  } finally {
    run.directory.unlock()
  }
}

async function plan(loop: Loop, vars: Vars, store: Store, { overlay, ...output }: Output): Promise<number> {
  const json = formatOf(output) !== 'text'
  const steps: PlanEvent[] = []
  const log = await loop.on('plan', (step: PlanEvent) => steps.push(step)).run({ quiet: true, vars, store, overlay })
  const lines = steps.map(({ path, certain, reason }) =>
    certain ? `run      ${path}: ${reason}` : `may run  ${path}, ${reason}`,
  )
  const certain = steps.filter((step) => step.certain).length
  lines.push(steps.length > 0 ? `${count(certain, 'step')} would run. The rest are reused.` : 'Nothing would run.')
  if (log.status === 'failed') lines.splice(-1, 1, `What follows ${log.failedStep} cannot be foreseen: ${log.error}`)
  process.stdout.write(`${json ? JSON.stringify(steps, null, 2) : printable(lines.join('\n'))}\n`)
  return EXIT.done
}
