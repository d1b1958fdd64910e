// Runs `claude` or `codex` on behalf of its AI SDK provider, launched, confined and watched as for our own workers.
//
// The providers' settings cannot do that: they put MCP tokens in argv, and leave processes behind. So the engine's
// session has the first word, and where it would send the prompt, the provider takes over. Both hear the answers.

import { existsSync, rmSync, writeFileSync } from 'node:fs'
import { delimiter, resolve } from 'node:path'
import type { Readable, Writable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { withEngine } from '../../engine/engine.js'
import { realPath } from '../../fs/private-files.js'
import { resolveWorkdir } from '../../fs/workdir.js'
import type { Effects, Launch, Outcome, WorkerJob, WorkerSession } from '../../generated/engine.js'
import { type Child, startProcess } from '../../process/process.js'
import { errorMessage } from '../../util/values.js'
import { EXIT_GRACE_MS, launchOf, outcomeOf, surveyForProgram } from '../cli-worker.js'
import type { Caller } from '../sign-in.js'
import { lines } from './lines.js'
import type { Task } from './running-agent.js'
import type { Settings } from './sdk.js'

/** The process that a provider asks for, and the provider's ends of its pipes. */
export interface Request {
  readonly command: string
  readonly args: string[]
  readonly env: Record<string, string>
  readonly input: Readable
  readonly output: Writable
  /** Whether this is where the session would send the prompt. */
  isHandover(effects: Effects): boolean
  /** Who hears a line of stdout. */
  addressee(line: string): 'session' | 'provider' | 'both'
}

export function onPath(name: string): string | undefined {
  const directories = (process.env.PATH ?? '').split(delimiter).filter(Boolean)
  return directories.map((directory) => resolve(directory, name)).find((file) => existsSync(file))
}

/** The arguments without the first one that `isStart` accepts, and the `count - 1` after it. */
export function without(args: string[], count: number, isStart: (arg: string, next?: string) => boolean): string[] {
  const index = args.findIndex((arg, at) => isStart(arg, args[at + 1]))
  return index < 0 ? args : args.toSpliced(index, count)
}

function callerOf({ settings }: Task): Caller {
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

export class Program {
  readonly launch: Launch
  /** A caller of `agent()` sets the permissions, through the provider. */
  readonly keepsPermissions: boolean
  /** Files to remove once the program has answered. */
  readonly #secrets: string[] = []
  readonly #session: WorkerSession
  #child: Child | undefined
  #ended: Promise<Outcome> | undefined

  /** Fails if the program cannot be held to the job's limits. */
  static async prepare(task: Task, worker: 'claude' | 'codex', model: string, privateDir: string): Promise<Program> {
    const cwd = task.settings?.cwd as string | undefined
    const workdir = cwd ?? task.job.workdir
    const host = cwd === undefined ? task.host : { ...task.host, origin: resolveWorkdir(task.host.cwd, cwd) }
    const job: WorkerJob = {
      ...task.job,
      worker,
      role: 'assistant',
      model,
      workdir,
      prompt: '',
      authoredStart: false,
      screenshot: false,
    }
    const setting = await surveyForProgram(job, host, privateDir, callerOf(task))
    const session = withEngine((engine) => new engine.WorkerSession(job, setting, realPath))
    task.defer(() => withEngine(() => session.free()))
    return new Program(task, setting.cwd, privateDir, session)
  }

  private constructor(
    readonly task: Task,
    readonly cwd: string,
    readonly privateDir: string,
    session: WorkerSession,
  ) {
    this.#session = session
    this.keepsPermissions = task.settings !== undefined && task.job.tools === null
    const launch = launchOf(session, task.host)
    // The provider names the model.
    this.launch = { ...launch, args: without(launch.args, 2, (arg) => arg === '--model') }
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
  start(request: Request): Promise<Outcome> {
    this.#ended = this.#run(request)
      .catch((error): Outcome => ({ ending: 'failed', text: errorMessage(error) }))
      .finally(() => request.output.end())
    return this.#ended
  }

  /** How the program ended, or nothing if it never started. It is ended if the provider has given up on it. */
  async finish(hasGivenUp: boolean): Promise<Outcome | undefined> {
    if (hasGivenUp) this.#child?.stop(EXIT_GRACE_MS)
    return this.#ended
  }

  async #run(request: Request): Promise<Outcome> {
    this.task.signal.throwIfAborted()
    const child = await startProcess(request.command, request.args, {
      cwd: this.cwd,
      env: { ...request.env, ...this.launch.env },
      signal: this.task.signal,
      timeLimitMs: Number.POSITIVE_INFINITY,
      stopSignal: 'SIGINT',
    })
    this.#child = child
    try {
      this.task.host.started(child, this.privateDir)
      await this.#exchange('', child, request)
      for await (const line of lines(child.stdout)) {
        for (const path of this.#secrets.splice(0)) rmSync(path, { force: true })
        const addressee = request.addressee(line)
        if (addressee !== 'provider') await this.#exchange(`${line}\n`, child, request)
        if (addressee !== 'session') request.output.write(`${line}\n`)
      }
      return outcomeOf(this.#session, this.launch, await child.exit)
    } finally {
      child.stop()
      await child.exit
    }
  }

  async #exchange(line: string, child: Child, request: Request): Promise<void> {
    const effects = withEngine(() => this.#session.read(Buffer.from(line)))
    if (effects.stop || effects.done) child.stop(effects.stop ? 0 : EXIT_GRACE_MS)
    for (const activity of effects.activities) await this.task.host.report(activity)
    if (effects.pauseMs) await sleep(effects.pauseMs)
    if (request.isHandover(effects)) request.input.pipe(child.stdin)
    else if (effects.input) child.stdin.write(effects.input)
    if (effects.done) child.stdin.end()
  }
}
