// Runs a job on its worker's program. The engine decides what to send and what the answers mean.

import { cpSync, rmSync, writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { stripVTControlCharacters } from 'node:util'
import { withEngine } from '../engine/engine.js'
import { realPath, withPrivateDirectory } from '../fs/private-files.js'
import { WORKERS } from '../generated/constants.js'
import type {
  Exit,
  Launch,
  LaunchContext,
  ProtocolOutput,
  Worker,
  WorkerJob,
  WorkerOutcome,
  WorkerProtocol,
} from '../generated/engine.js'
import { type Child, startProcess } from '../process/process.js'
import { Secrets } from '../secrets/secrets.js'
import type { WorkerHost } from './host.js'
import { programContext } from './launch-context.js'
import { mergeSettings } from './sign-in.js'
import type { Steering } from './steering.js'

/** How long a worker has to exit after its result. */
export const EXIT_GRACE_MS = 2000

/** Throws for a worker that has no program. */
export function programOf(worker: Worker): { name: string; install: string } {
  const { program } = WORKERS[worker]
  if (!program) throw new Error(`the worker "${worker}" has no program`)
  return program
}

export function notInstalled(worker: Worker): string {
  const { name, install } = programOf(worker)
  return `${name} was not found on PATH. ${install}`
}

/** Never rejects: whatever goes wrong is a `failed` outcome. */
export async function runCliWorker(job: WorkerJob, host: WorkerHost, steering?: Steering): Promise<WorkerOutcome> {
  try {
    return await withPrivateDirectory(async (privateDir) => {
      const context = {
        ...(await programContext(job, host, privateDir, { env: steering?.env })),
        ...steering?.context,
      }
      host.signal.throwIfAborted()
      const protocol = withEngine((engine) => new engine.WorkerProtocol(job, context, realPath))
      try {
        return await drive(protocol, job, context, host, steering)
      } finally {
        withEngine(() => protocol.free())
      }
    })
  } catch (error) {
    const { code, syscall, message = String(error) } = Object(error) as NodeJS.ErrnoException
    const isMissing = code === 'ENOENT' && syscall === `spawn ${programOf(job.worker).name}`
    const text = isMissing ? notInstalled(job.worker) : message
    return { ending: host.signal.aborted ? 'cancelled' : 'failed', text }
  }
}

/** How to start the worker's program. The run learns the keys that it signs in with. */
export function launchOf(protocol: WorkerProtocol, host: WorkerHost): Launch {
  const launch = withEngine(() => protocol.launch())
  for (const credential of launch.credentials) host.secrets.add(credential)
  return launch
}

/**
 * A provider's error may repeat the worker's key, which must not reach the journal. Other secrets stay in the text, as
 * a retry may be given it.
 */
export function outcomeOf(protocol: WorkerProtocol, { credentials }: Launch, exit: Exit): WorkerOutcome {
  const outcome = withEngine(() => protocol.finish({ ...exit, stderr: stripVTControlCharacters(exit.stderr) }))
  if (outcome.ending === 'ok') return outcome
  const keys = new Secrets({})
  for (const credential of credentials) keys.add(credential)
  return { ...outcome, text: keys.maskKnown(outcome.text) }
}

async function drive(
  protocol: WorkerProtocol,
  job: WorkerJob,
  context: LaunchContext,
  host: WorkerHost,
  steering?: Steering,
): Promise<WorkerOutcome> {
  const launch = launchOf(protocol, host)
  const { args, defaults, env, settings, mcpConfig, copies } = launch
  const merged = settings && mergeSettings(settings.text, steering?.args ?? [], context.cwd)
  if (merged) writeFileSync(settings.path, merged.text, { mode: 0o600 })
  if (mcpConfig) writeFileSync(mcpConfig.path, mcpConfig.text, { mode: 0o600 })
  for (const { from, to } of copies) cpSync(from, to, { recursive: true })
  const child = await startProcess(
    steering?.program ?? programOf(job.worker).name,
    [...args, ...defaults, ...(merged?.args ?? [])],
    {
      cwd: context.cwd,
      env: { ...steering?.env, ...env },
      onStderr: steering?.onStderr,
      signal: host.signal,
      timeLimitMs: job.timeLimitMs,
      // On this signal, claude still tells what it has spent.
      stopSignal: 'SIGINT',
    },
  )
  try {
    host.started(child, context.privateDir)
    const act = (call: () => ProtocolOutput): Promise<void> => carryOut(withEngine(call), child, host, steering)
    steering?.connect((command) => void act(() => protocol.tell(JSON.stringify(command))))
    await act(() => protocol.read(new Uint8Array()))
    for await (const bytes of child.stdout) {
      // The worker's tools have not yet had the chance to read it.
      if (mcpConfig?.isReadOnce) rmSync(mcpConfig.path, { force: true })
      await act(() => protocol.read(bytes))
    }
    return outcomeOf(protocol, launch, await child.exit)
  } finally {
    steering?.connect(undefined)
    child.stop()
    await child.exit
  }
}

async function carryOut(output: ProtocolOutput, child: Child, host: WorkerHost, steering?: Steering): Promise<void> {
  for (const line of output.messages.split('\n')) if (line) steering?.receive(JSON.parse(line))
  if (output.stop || output.done) child.stop(output.stop ? 0 : EXIT_GRACE_MS)
  for (const activity of output.activities) await host.report(activity)
  if (output.pauseMs) await sleep(output.pauseMs)
  if (output.input) child.stdin.write(output.input)
  if (output.closeInput) child.stdin.end()
}
