// A mocked run of a loop's text. It reads no file, so it works in a browser too.

import { withEngine } from '../../js-shims/engine/engine.js'
import type { LoopSource } from '../../js-shims/generated/engine.js'
import type { Exchange, Mocks } from '../../js-shims/mock/answers.js'
import { Mocked } from '../../js-shims/mock/mocked.js'
import { defaultPlatform } from '../../js-shims/platform/default.js'
import { rootScope } from '../../js-shims/platform/root-scope.js'
import { schedule } from '../../js-shims/run/host.js'
import type { Platform } from '../../js-shims/run/platform.js'
import { Emitter } from '../../js-shims/util/emitter.js'
import { errorMessage } from '../../js-shims/util/values.js'
import { parseFlowContent } from '../language/flows-file.js'
import { PROGRESS_EVENTS } from '../runtime/progress/names.js'
import { logHead, maskReport, type RunLog } from '../runtime/run-log.js'

export interface MockOptions {
  /** As a map, or as the YAML of one. */
  mocks?: Mocks | string
  vars?: Record<string, unknown>
  /** The texts of `loop:` files, by their paths from the loop's own folder. */
  files?: Record<string, string>
  /** They are mocked, so their names are enough. `approve` is always known. */
  customActions?: string[]
  format?: 'loop' | 'jsonc'
  /** A step that has no mock gives a placeholder, and each prompt and command is logged. */
  dryRun?: boolean
  signal?: AbortSignal
  /** Hears `loop:*`, `step:*`, `substep:*`, `item:*` and `log`. The run waits for what it returns. */
  onEvent?: (name: string, data: unknown) => unknown
}

/** Rejects if the text or the mocks are malformed. It resolves also when a step fails: see the log's `status`. */
export async function runMock(text: string, options: MockOptions = {}): Promise<RunLog> {
  return (await runMockWithAnswers(text, options)).log
}

/** As `runMock`, and also gives what each call was told. A log has no outputs for the items of an `each`. */
export async function runMockWithAnswers(
  text: string,
  options: MockOptions,
): Promise<{ log: RunLog; exchanges: Exchange[] }> {
  const { vars, files = {}, dryRun = false, signal, onEvent } = options
  const { name, file } = load(text, options)
  const emitter = new Emitter()
  if (onEvent) for (const event of PROGRESS_EVENTS) emitter.on(event, (data) => onEvent(event, data))

  const scope = rootScope({ vars, signal, emitter, platform: withFiles(files) })
  const mocked = new Mocked(readMocks(options.mocks), dryRun)
  scope.run.interceptor = mocked
  const head = logHead(name)
  const request = { name, file, steps: [], plugins: [], session: head.session, dryRun, applyOnSuccess: true }
  scope.guard()
  try {
    const { summary } = await schedule(scope, { emitter }, (engine, host, caller) =>
      engine.runLoop(host, scope, caller, request),
    )
    const log = {
      ...head,
      finishedAt: new Date().toISOString(),
      ...maskReport(summary, scope.run.secrets),
      ...mocked.report(),
    }
    return { log, exchanges: mocked.exchanges }
  } finally {
    mocked.close()
    scope.release()
  }
}

function load(text: string, { format = 'loop', customActions = [] }: MockOptions): { name: string; file: LoopSource } {
  if (typeof text !== 'string') throw new TypeError(`expected the text of a loop, not ${typeof text}`)
  const file = { path: '', text, customActions: ['approve', ...customActions] }
  if (format === 'jsonc')
    return { name: parseFlowContent({ content: text }).name, file: { ...file, skills: 'confined' } }
  if (format !== 'loop') throw new TypeError(`format must be "loop" or "jsonc", not "${format}"`)
  return { name: withEngine((engine) => engine.inspectLoop(text, file.customActions)).name, file }
}

function readMocks(mocks: MockOptions['mocks']): unknown {
  try {
    return (typeof mocks === 'string' ? withEngine((engine) => engine.parseYaml(mocks)) : mocks) ?? {}
  } catch (cause) {
    throw new Error(`mocks: ${errorMessage(cause)}`, { cause })
  }
}

/** Reading a `loop:` file is the one job that mocks pass on. */
function withFiles(files: Record<string, string>): Platform {
  // The engine asks for paths that have no `./` in front.
  const texts = new Map(Object.entries(files).map(([path, text]) => [path.replace(/^\.\//, ''), text]))
  return {
    ...defaultPlatform,
    perform(_, job): string {
      const file = job.kind === 'readLoop' ? job.file : job.kind
      const text = texts.get(file)
      if (typeof text !== 'string') throw new Error(`cannot read ${file}: "files" has no text for it`)
      return text
    },
  }
}
