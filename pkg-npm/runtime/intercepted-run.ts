// A run that is mocked, dry or recorded.

import { Mocked } from '../../js-shims/mock/mocked.js'
import type { Interceptor } from '../../js-shims/run/interceptor.js'
import { Secrets } from '../../js-shims/secrets/secrets.js'
import { errorMessage } from '../../js-shims/util/values.js'
import { Recording } from './recording.js'
import type { LoopParts, RunLog, RunOptions } from './run.js'
import { requireSteps } from './step-names.js'

type StartRun = (options: RunOptions, interceptor: Interceptor) => Promise<RunLog>

export function runIntercepted(parts: LoopParts, options: RunOptions, start: StartRun): Promise<RunLog> {
  return options.record === undefined
    ? runMocked(parts, options, start)
    : runRecorded(options.record, parts, options, start)
}

async function runMocked(parts: LoopParts, options: RunOptions, start: StartRun): Promise<RunLog> {
  if (options.checkpointFile || options.resumeFrom) {
    throw new TypeError('a mocked or dry run has no checkpoint, as a real run would take its steps for finished')
  }
  const mocked = new Mocked(options.mocks ?? {}, options.dryRun === true)
  try {
    if (parts.file && parts.steps.length === 0) requireSteps(parts.file.source.path, Object.keys(options.mocks ?? {}))
    return { ...(await start(options, mocked)), ...mocked.report() }
  } finally {
    mocked.close()
  }
}

async function runRecorded(file: string, parts: LoopParts, options: RunOptions, start: StartRun): Promise<RunLog> {
  if (!parts.file || parts.steps.length > 0)
    throw new TypeError('only a file with no steps added in JS can be recorded')
  if (options.mocks || options.dryRun || options.resumeFrom || options.startAt || options.stopAt) {
    throw new TypeError('record takes a whole, real run')
  }
  const recording = new Recording(file, parts.file.source)
  const { secrets = new Secrets() } = options
  const log = await start({ ...options, secrets }, recording.recorder)
  // The run is paid for, so its log is given back whatever becomes of the recording.
  try {
    recording.save({ ...parts.defaults, ...options.vars }, log, secrets)
  } catch (error) {
    console.error(`warning: ${file} was not recorded: ${errorMessage(error)}`)
  }
  return log
}
