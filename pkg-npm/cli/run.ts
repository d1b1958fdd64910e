import { checkNewFile } from '../../js-shims/fs/files.js'
import { type Attempt, HistoryRun } from '../../js-shims/journal/history-store.js'
import { ACTIONS_OPTION } from './actions.js'
import {
  attempt,
  loadChecked,
  MAX_COST_OPTION,
  OUTPUT_OPTIONS,
  parseCost,
  parseVars,
  type Saved,
  savedIn,
  VAR_OPTION,
} from './attempt.js'
import { type Command, command, EXIT, UsageError } from './command.js'
import { DETACH_OPTION, isOnTemporal, QUEUE_OPTION, TEMPORAL_OPTIONS } from './temporal-options.js'

export const run: Command = command({
  summary: 'Run a .loop file or a JSONC flow',
  operands: 'FILE',
  options: {
    var: VAR_OPTION,
    'max-cost': MAX_COST_OPTION,
    ...OUTPUT_OPTIONS,
    actions: ACTIONS_OPTION,
    'dry-run': { type: 'boolean', help: 'Print each prompt and command, and run none' },
    mock: { type: 'string', value: 'FILE', help: 'Answer steps from this YAML or JSON file, and run none' },
    record: { type: 'string', value: 'FILE', help: 'Also write the run as a new NAME.test.yaml' },
    ...TEMPORAL_OPTIONS,
    queue: QUEUE_OPTION,
    detach: DETACH_OPTION,
    'dangerously-skip-permissions': { type: 'boolean', help: "Let a flow's skills use every tool" },
  },
  async run([file = ''], options): Promise<number> {
    const { actions, 'dangerously-skip-permissions': skipPermissions, 'dry-run': dryRun, mock } = options
    const free = dryRun || mock !== undefined
    if (free && options.record !== undefined)
      throw new UsageError('--record takes a real run, with no --mock or --dry-run')
    const maxCost = parseCost(options['max-cost'])
    const vars = parseVars(options.var)
    if (isOnTemporal(options)) {
      if (free || options.record !== undefined || options.headed) {
        throw new UsageError('--dry-run, --mock, --record and --headed are for a run on this machine')
      }
      return (await import('./temporal.js')).startRun(file, { ...options, vars, maxCost, skipPermissions })
    }
    const mocks = mock === undefined ? undefined : (await import('../testing/test-file.js')).readMockFile(mock)
    const loaded = await loadChecked(file, actions, vars, { ...options, skipPermissions, free })
    if (!loaded) return EXIT.failed
    if (options.record !== undefined) checkNewFile(options.record)
    // A resume must never take a mock for finished work, so a free run leaves no journal.
    const saved = free
      ? undefined
      : await save({ loop: loaded.loop.name, vars, command: { file, actions, maxCost, skipPermissions } })
    return attempt(loaded, vars, saved, { ...options, maxCost, mocks, dryRun })
  },
})

async function save(first: Attempt): Promise<Saved | undefined> {
  const begun = await HistoryRun.begin(first)
  if (!begun) console.error('warning: this run cannot be resumed, as .loop/runs cannot be written here')
  return begun && savedIn(begun.run.id, begun.store)
}
