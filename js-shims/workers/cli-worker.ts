// Runs a job on the `claude` or `codex` program. The engine decides what to send and what the answers mean.

import { cpSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { sep } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { withEngine } from '../engine/engine.js'
import { ownCommand, realPath, withPrivateDirectory, workerDirectory, workerEnvironment } from '../fs/private-files.js'
import type {
  Exit,
  Launch,
  LaunchContext,
  ProtocolOutput,
  WorkerJob,
  WorkerOutcome,
  WorkerProtocol,
} from '../generated/engine.js'
import { type Child, startProcess } from '../process/process.js'
import { Secrets } from '../secrets/secrets.js'
import type { WorkerHost } from './host.js'
import { type McpServerDef, type McpSpec, resolveMcpServers } from './mcp-registry.js'
import { type Caller, mergeSettings, signInSources } from './sign-in.js'
import type { Steering } from './steering.js'

/** How long a worker has to exit after its result. */
export const EXIT_GRACE_MS = 2000

export const INSTALL = {
  claude: 'Install it with `npm install -g @anthropic-ai/claude-code`, then run `claude auth login`.',
  codex: 'Install it with `npm install -g @openai/codex`, then run `codex login`.',
}

const programOf = ({ worker }: WorkerJob): keyof typeof INSTALL => (worker === 'codex' ? worker : 'claude')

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
    const program = programOf(job)
    const isMissing = code === 'ENOENT' && syscall === `spawn ${program}`
    const text = isMissing ? `${program} was not found on PATH. ${INSTALL[program]}` : message
    return { ending: host.signal.aborted ? 'cancelled' : 'failed', text }
  }
}

/** The definitions of a job's servers, with each `${VAR}` expanded. The run learns the secrets in them. */
export function mcpServersOf(job: WorkerJob, host: WorkerHost, env?: Caller['env']): Record<string, McpServerDef> {
  if (!job.mcp) return {}
  const definitions = JSON.stringify(resolveMcpServers(job.mcp as McpSpec))
  const servers = JSON.parse(
    withEngine((engine) => engine.expandMcpServers(definitions, JSON.stringify(workerEnvironment(env)))),
  )
  host.secrets.learnAll(servers)
  return servers
}

/** How to start the protocol's program. The run learns the keys that it signs in with. */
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
  const outcome = withEngine(() => protocol.finish(exit))
  if (outcome.ending === 'ok') return outcome
  const keys = new Secrets({})
  for (const credential of credentials) keys.add(credential)
  return { ...outcome, text: keys.maskKnown(outcome.text) }
}

/** As `launchContext`, for a job that `claude` or `codex` will run. */
export async function programContext(
  job: WorkerJob,
  host: WorkerHost,
  privateDir: string,
  caller: Caller,
): Promise<LaunchContext> {
  const context = await launchContext(job, host, privateDir, caller.env)
  const projects = host.origin.startsWith(host.cwd + sep) ? [host.cwd, host.origin] : [host.origin]
  return { ...context, signIn: await signInSources(programOf(job), projects, caller) }
}

export async function launchContext(
  job: WorkerJob,
  host: WorkerHost,
  privateDir: string,
  env?: Caller['env'],
): Promise<LaunchContext> {
  const cwd = workerDirectory(job.workdir, host)
  const mcpServers = mcpServersOf(job, host, env)
  const jpeg = job.screenshot ? await host.screenshot() : null
  return {
    ...host.runContext,
    chat: null,
    cwd,
    home: homedir(),
    isEmptyScratch: job.workdir === null && readdirSync(cwd).length === 0,
    mcpServers,
    browserUrl: host.browserUrl,
    screenshot: jpeg?.length ? Buffer.from(jpeg).toString('base64') : null,
    privateDir,
    mcpBridge: ownCommand('mcp-bridge'),
  }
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
    steering?.program ?? programOf(job),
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
  for (const line of output.messages.split('\n')) if (line) steering?.hear(JSON.parse(line))
  if (output.stop || output.done) child.stop(output.stop ? 0 : EXIT_GRACE_MS)
  for (const activity of output.activities) await host.report(activity)
  if (output.pauseMs) await sleep(output.pauseMs)
  if (output.input) child.stdin.write(output.input)
  if (output.closeInput) child.stdin.end()
}
