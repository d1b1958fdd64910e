// The commands, for runs on Temporal.

import { once } from 'node:events'
import type { Gate } from '../../js-shims/journal/effects-and-waits.js'
import type { Numbered } from '../../js-shims/journal/records.js'
import type { Summary } from '../../js-shims/journal/summary.js'
import type { Vars } from '../../js-shims/run/scope.js'
import { printPlain } from '../runtime/progress/plain.js'
import type { RunLog, RunOptions } from '../runtime/run.js'
import { connect, type TemporalClient, type TemporalRun } from '../temporal/client.js'
import { startWorker } from '../temporal/worker.js'
import { ACTIONS_OPTION, importActions } from './actions.js'
import { attempt, type Output } from './attempt.js'
import { type Command, command, EXIT, UsageError, wholeNumber } from './command.js'
import { gateToAnswer } from './gates.js'
import { formatOf } from './output-format.js'
import { stopOnSignals } from './signals.js'
import { QUEUE_OPTION, TEMPORAL_OPTIONS, type TemporalFlags } from './temporal-options.js'

const PATIENCE_MS = 10_000

export const worker: Command = command({
  summary: 'Do the steps of runs on Temporal, in this directory',
  operands: '',
  options: {
    ...TEMPORAL_OPTIONS,
    queue: QUEUE_OPTION,
    concurrency: { type: 'string', value: 'N', help: 'How many steps it does at once: 4 by default' },
    actions: ACTIONS_OPTION,
  },
  async run(_, { temporal, store, queue, concurrency = '4', actions }): Promise<number> {
    const options = { address: temporal, store, queue, concurrency: wholeNumber('concurrency', concurrency, 1, 1000) }
    const running = await startWorker({ ...options, actions: await importActions(actions) })
    // With it, a step could start runs on every other worker.
    delete process.env.TEMPORAL_API_KEY
    const stop = stopOnSignals()
    console.log(`Worker ${running.name} is ready.`)
    await Promise.race([running.stopped, once(stop.signal, 'abort')])
    console.error('Finishing the steps in hand. A second signal leaves them to the other workers.')
    await running.stop()
    return stop.exitCode ?? EXIT.done
  },
})

export const cancel: Command = command({
  summary: 'Cancel a run on Temporal',
  operands: 'ID',
  options: TEMPORAL_OPTIONS,
  run: ([id], flags) =>
    withRun(id, flags, async (run) => {
      await run.cancel()
      console.log(`Run ${id} is being cancelled.`)
      return EXIT.done
    }),
})

type Flags = TemporalFlags & Output & { vars: Vars }

export function startRun(
  file: string,
  flags: Flags & { actions?: string; skipPermissions?: boolean },
): Promise<number> {
  return withClient(flags, async (client) => {
    const { vars, maxCost, queue, skipPermissions } = flags
    const customActions = Object.keys(await importActions(flags.actions))
    const options = { vars, queue, skipPermissions, customActions, budget: { usd: maxCost } }
    return follow(await client.start(file, { ...options, onWarnings: console.error }), flags)
  })
}

export function resumeRun(id: string | undefined, flags: Flags & { from?: string }): Promise<number> {
  const { vars, maxCost, from } = flags
  return withRun(id, flags, async (run) => {
    await run.resume({
      vars,
      from,
      budget: maxCost === undefined ? undefined : { usd: maxCost },
      onWarnings: console.error,
    })
    return follow(run, flags)
  })
}

export function approveRun(
  id: string | undefined,
  flags: Omit<Flags, 'vars'> & { key?: string; reject?: boolean },
): Promise<number> {
  return withRun(id, flags, async (run) => {
    await run.approve({ key: gateToAnswer(run.id, await run.gates(), flags.key), reject: flags.reject })
    return follow(run, flags)
  })
}

export function readRun(
  id: string | undefined,
  flags: TemporalFlags,
): Promise<{ summary: Summary; records: Numbered[] }> {
  return withRun(id, flags, (run) => run.read())
}

async function withClient<T>(
  { temporal, store }: TemporalFlags,
  use: (client: TemporalClient) => Promise<T>,
): Promise<T> {
  const client = await connect({ address: temporal, store })
  return use(client).finally(() => client.close())
}

function withRun<T>(id: string | undefined, flags: TemporalFlags, use: (run: TemporalRun) => Promise<T>): Promise<T> {
  if (!id) throw new UsageError('a run on Temporal needs its whole ID')
  return withClient(flags, (client) => use(client.get(id)))
}

/** Shows the run as `run` shows a local one. */
async function follow(run: TemporalRun, output: TemporalFlags & Output): Promise<number> {
  if (output.detach) {
    console.log(formatOf(output) === 'text' ? run.id : JSON.stringify({ id: run.id }))
    return EXIT.done
  }
  let gates: Gate[] = []
  const hint = setTimeout(
    () =>
      console.error(
        `Run ${run.id} waits for a worker. Start one with: npx loop-sdk worker --temporal ${output.temporal}\nIf one is running, see what it prints.`,
      ),
    PATIENCE_MS,
  )
  run.on('loop:start', () => clearTimeout(hint))
  async function finish({ signal, quiet, secrets }: RunOptions = {}): Promise<RunLog> {
    if (!quiet) printPlain(run)
    const cancel = (): void => void run.cancel().catch((error: Error) => console.error(`error: ${error.message}`))
    signal?.addEventListener('abort', cancel)
    const log = await run.result(secrets).finally(() => clearTimeout(hint))
    if (log.status === 'suspended') gates = await run.gates()
    return log
  }
  const flags = ` --temporal ${output.temporal}${output.store ? ` --store ${output.store}` : ''}`
  return attempt({ loop: { on: run.on.bind(run), run: finish } }, {}, { id: run.id, flags, gates: () => gates }, output)
}
