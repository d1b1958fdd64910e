// Runs `claude` or `codex` on behalf of its AI SDK provider, launched, confined and watched as for our own workers.
//
// The providers' settings cannot do that: they put MCP tokens in argv, and leave processes behind. So our own protocol
// sets the program up, and the provider takes over at the point where we would send the prompt. Both read its output.

import { existsSync, rmSync, writeFileSync } from 'node:fs'
import { delimiter, resolve } from 'node:path'
import type { Readable, Writable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { withEngine } from '../../engine/engine.js'
import { realPath } from '../../fs/private-files.js'
import { resolveWorkdir } from '../../fs/workdir.js'
import type {
  Launch,
  ProtocolOutput,
  Worker,
  WorkerJob,
  WorkerOutcome,
  WorkerProtocol,
} from '../../generated/engine.js'
import { type Child, startProcess } from '../../process/process.js'
import { errorMessage } from '../../util/values.js'
import { EXIT_GRACE_MS, launchOf, outcomeOf } from '../cli-worker.js'
import { programContext } from '../launch-context.js'
import type { Caller } from '../sign-in.js'
import { lines } from './lines.js'
import type { RunningAgent } from './running-agent.js'
import type { Settings } from './sdk.js'

/** What differs between the providers that have a program do the work. */
export interface ProgramProvider {
  /** Changes the job before our protocol sees it. */
  adapt?(agent: RunningAgent): RunningAgent
  /** The provider's settings that make it use our process. */
  settings(program: ProviderProcess): Settings | Promise<Settings>
  /** Whether the provider is given the system prompt. If not, `settings` gets it to the program. */
  readonly takesSystem: boolean
}

/** The process that a provider asks for, and the provider's ends of its pipes. */
export interface SpawnRequest {
  readonly command: string
  readonly args: string[]
  readonly env: Record<string, string>
  readonly input: Readable
  readonly output: Writable
  /** Whether our protocol would send the prompt here, so that the provider must take over. */
  isHandover(output: ProtocolOutput): boolean
  /** Who is given a line of stdout. */
  addressee(line: string): 'protocol' | 'provider' | 'both'
}

export function onPath(name: string): string | undefined {
  const directories = (process.env.PATH ?? '').split(delimiter).filter(Boolean)
  return directories.map((directory) => resolve(directory, name)).find((file) => existsSync(file))
}

/** The arguments without an option and its value. */
export function withoutOption(args: string[], option: string): string[] {
  return args.includes(option) ? args.toSpliced(args.indexOf(option), 2) : args
}

function callerOf({ settings }: RunningAgent): Caller {
  if (!settings) return {}
  const options = settings.sdkOptions as Settings | undefined
  // By default, the claude-code provider has claude load no settings.
  const sources = (options?.settingSources ?? settings.settingSources ?? []) as string[]
  return {
    env: { ...(settings.env as Caller['env']), ...(options?.env as Caller['env']) },
    ignoresProject: !sources.includes('project') && !sources.includes('local'),
    profile: settings.profile as string | undefined,
    provider: (settings.configOverrides as Record<string, string> | undefined)?.model_provider,
  }
}

export class ProviderProcess {
  readonly launch: Launch
  /** A caller of `agent()` sets the permissions, through the provider. */
  readonly keepsPermissions: boolean
  /** Files to remove once the program has answered. */
  readonly #secrets: string[] = []
  readonly #protocol: WorkerProtocol
  #child: Child | undefined
  #ended: Promise<WorkerOutcome> | undefined

  /** Fails if the program cannot be held to the job's limits. */
  static async prepare(
    agent: RunningAgent,
    worker: Worker,
    model: string,
    privateDir: string,
  ): Promise<ProviderProcess> {
    const cwd = agent.settings?.cwd as string | undefined
    const workdir = cwd ?? agent.job.workdir
    const host = cwd === undefined ? agent.host : { ...agent.host, origin: resolveWorkdir(agent.host.cwd, cwd) }
    const job: WorkerJob = {
      ...agent.job,
      worker,
      role: 'assistant',
      model,
      workdir,
      prompt: '',
      authoredStart: false,
      screenshot: false,
    }
    const context = await programContext(job, host, privateDir, callerOf(agent))
    const protocol = withEngine((engine) => new engine.WorkerProtocol(job, context, realPath))
    agent.defer(() => withEngine(() => protocol.free()))
    return new ProviderProcess(agent, context.cwd, privateDir, protocol)
  }

  private constructor(
    readonly agent: RunningAgent,
    readonly cwd: string,
    readonly privateDir: string,
    protocol: WorkerProtocol,
  ) {
    this.#protocol = protocol
    this.keepsPermissions = agent.settings !== undefined && agent.job.tools === null
    const launch = launchOf(protocol, agent.host)
    // The provider names the model.
    this.launch = { ...launch, args: withoutOption(launch.args, '--model') }
    if (launch.mcpConfig) this.write(launch.mcpConfig.path, launch.mcpConfig.text, launch.mcpConfig.isReadOnce)
  }

  /** Writes a private file, and gives its path. */
  write(name: string, text: string, isReadOnce = false): string {
    const path = resolve(this.privateDir, name)
    writeFileSync(path, text, { mode: 0o600 })
    if (isReadOnce) this.#secrets.push(path)
    return path
  }

  /** Resolves when the program has gone. Never rejects. */
  start(request: SpawnRequest): Promise<WorkerOutcome> {
    this.#ended = this.#run(request)
      .catch((error): WorkerOutcome => ({ ending: 'failed', text: errorMessage(error) }))
      .finally(() => request.output.end())
    return this.#ended
  }

  /** How the program ended, or nothing if it never started. It is ended if the provider has given up on it. */
  async finish(hasGivenUp: boolean): Promise<WorkerOutcome | undefined> {
    if (hasGivenUp) this.#child?.stop(EXIT_GRACE_MS)
    return this.#ended
  }

  async #run(request: SpawnRequest): Promise<WorkerOutcome> {
    this.agent.signal.throwIfAborted()
    const child = await startProcess(request.command, request.args, {
      cwd: this.cwd,
      env: { ...request.env, ...this.launch.env },
      signal: this.agent.signal,
      timeLimitMs: Number.POSITIVE_INFINITY,
      stopSignal: 'SIGINT',
    })
    this.#child = child
    try {
      this.agent.host.started(child, this.privateDir)
      await this.#exchange('', child, request)
      for await (const line of lines(child.stdout)) {
        for (const path of this.#secrets.splice(0)) rmSync(path, { force: true })
        const addressee = request.addressee(line)
        if (addressee !== 'provider') await this.#exchange(`${line}\n`, child, request)
        if (addressee !== 'protocol') request.output.write(`${line}\n`)
      }
      return outcomeOf(this.#protocol, this.launch, await child.exit)
    } finally {
      child.stop()
      await child.exit
    }
  }

  async #exchange(line: string, child: Child, request: SpawnRequest): Promise<void> {
    const output = withEngine(() => this.#protocol.read(Buffer.from(line)))
    if (output.stop || output.done) child.stop(output.stop ? 0 : EXIT_GRACE_MS)
    for (const activity of output.activities) await this.agent.host.report(activity)
    if (output.pauseMs) await sleep(output.pauseMs)
    if (request.isHandover(output)) request.input.pipe(child.stdin)
    else if (output.input) child.stdin.write(output.input)
    if (output.done) child.stdin.end()
  }
}
