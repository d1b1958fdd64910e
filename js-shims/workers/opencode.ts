// Runs a job as `opencode run`, which takes its message on stdin and prints the reply.

import { stripVTControlCharacters } from 'node:util'
import { withEngine } from '../engine/engine.js'
import { withPrivateDirectory } from '../fs/private-files.js'
import { MAX_OUTPUT_BYTES } from '../generated/constants.js'
import type { WorkerJob, WorkerOutcome } from '../generated/engine.js'
import { readOutput, startProcess } from '../process/process.js'
import { errorMessage } from '../util/values.js'
import { launchContext } from './cli-worker.js'
import type { WorkerHost } from './host.js'

const NOT_FOUND = 'opencode was not found on PATH. Install it with `npm install -g opencode-ai`.'

/** Never rejects: whatever goes wrong is a `failed` outcome. */
export async function runOpencode(job: WorkerJob, host: WorkerHost): Promise<WorkerOutcome> {
  try {
    return { ending: 'ok', text: await withPrivateDirectory((directory) => reply(job, host, directory)) }
  } catch (error) {
    const text = (error as NodeJS.ErrnoException).syscall === 'spawn opencode' ? NOT_FOUND : errorMessage(error)
    return { ending: host.signal.aborted ? 'cancelled' : 'failed', text }
  }
}

async function reply(job: WorkerJob, host: WorkerHost, directory: string): Promise<string> {
  if (job.model?.startsWith('-')) throw new Error(`"${job.model}" is not the name of a model`)
  const context = await launchContext(job, host, directory)
  const tools = withEngine((engine) => new engine.AgentTools(job, context))
  const hasDenials = withEngine(() => tools.hasDenials())
  withEngine(() => tools.free())
  if (hasDenials) throw new Error("opencode cannot enforce the project's deny rules")
  const args = ['run', ...(job.model ? ['--model', job.model] : []), ...(job.tools ? [] : ['--auto'])]
  const { cwd } = context
  const options = { cwd, env: { PWD: cwd }, signal: host.signal, timeLimitMs: job.timeLimitMs }
  const child = await startProcess('opencode', args, { ...options, stopSignal: 'SIGINT' })
  let output: string | undefined
  try {
    host.started(child, directory)
    child.stdin.end(job.prompt)
    output = (await readOutput(child))?.toString().trim()
  } finally {
    child.stop()
    await child.exit
  }
  const { code, signal, stderr, stop } = await child.exit
  if (output === undefined) throw new Error(`opencode printed more than ${MAX_OUTPUT_BYTES >> 20} MiB`)
  if (stop) throw new Error(stop === 'timeLimit' ? 'opencode ran past its time limit' : 'cancelled')
  if (code === 0 && output) return output
  const how = code === 0 ? 'gave no reply' : `exited with ${code ?? signal}`
  throw new Error(`opencode ${how}: ${stripVTControlCharacters(stderr).trim() || output}`)
}
