// Runs a job on an AI SDK model. `src/worker/agent/` decides when it stops and how it ends.

import { withEngine } from '../../engine/engine.js'
import { withPrivateDirectory } from '../../fs/private-files.js'
import type { AgentEnd, Worker, WorkerJob, WorkerOutcome } from '../../generated/engine.js'
import { followSignal } from '../../util/abort.js'
import { sleep } from '../../util/timers.js'
import { errorMessage } from '../../util/values.js'
import type { WorkerHost } from '../host.js'
import { mcpServersOf } from '../launch-context.js'
import { CLAUDE_CODE } from './claude-code.js'
import { CODEX_CLI } from './codex-cli.js'
import { mcpTools } from './mcp-tools.js'
import { Meter } from './meter.js'
import { loadSdk } from './packages.js'
import { type ProgramProvider, ProviderProcess } from './provider-process.js'
import { chooseModel, type ModelChoice } from './providers.js'
import { type RunningAgent, untilAborted } from './running-agent.js'
import type { Generation, Model, Settings } from './sdk.js'

/** How each provider that has a program do the work is made to use one that we run. */
const PROGRAM_PROVIDERS: Partial<Record<Worker, ProgramProvider>> = { claude: CLAUDE_CODE, codex: CODEX_CLI }

/** What `agent()` has to give that a job cannot hold. */
export interface AgentArguments {
  readonly model: string | Model
  readonly settings: Settings
}

export interface AgentReport {
  readonly outcome: WorkerOutcome
  readonly generation?: Generation
  /** What the provider threw. */
  readonly error?: unknown
}

/** Never rejects: whatever goes wrong is a `failed` outcome. */
export async function runAgent(job: WorkerJob, host: WorkerHost): Promise<WorkerOutcome> {
  return (await driveAgent(job, host)).outcome
}

/** Never rejects. */
export async function driveAgent(job: WorkerJob, host: WorkerHost, given?: AgentArguments): Promise<AgentReport> {
  const { system, limits } = withEngine((engine) => engine.agentSetup(job))
  const { signal, abort, release } = followSignal(host.signal)
  void sleep(limits.timeLimitMs, signal).then(abort)
  const cleanUps: (() => unknown)[] = []
  const agent: RunningAgent = {
    job: { ...job, maxTurns: limits.maxTurns, system, schema: null },
    limits,
    host,
    signal,
    settings: given?.settings,
    defer: (it) => cleanUps.push(it),
  }
  const meter = new Meter(host)
  try {
    const { end, generation, error } = await generate(given?.model ?? job.model ?? '', agent, meter).catch(
      (error: unknown): Generated => ({
        end: { kind: 'threw', message: errorMessage(error), usage: meter.usage },
        error,
      }),
    )
    const stop = host.signal.aborted ? 'abort' : signal.aborted ? 'timeLimit' : undefined
    const outcome = withEngine((engine) => engine.concludeAgent(limits, end, stop))
    // After a stop, what the provider threw is only an echo of it.
    return { outcome, generation, error: stop ? undefined : error }
  } finally {
    await Promise.allSettled(cleanUps.map(async (cleanUp) => cleanUp()))
    abort()
    release()
  }
}

type Generated = Omit<AgentReport, 'outcome'> & { end: AgentEnd }

async function generate(model: string | Model, agent: RunningAgent, meter: Meter): Promise<Generated> {
  const choice = chooseModel(model, agent.host.cwd)
  return choice.backend?.kind === 'program'
    ? runProgram(choice, choice.backend.worker, agent)
    : runModel(choice, agent, meter)
}

/** The provider only talks to a model, or is the user's own. */
async function runModel(choice: ModelChoice, agent: RunningAgent, meter: Meter): Promise<Generated> {
  const { job, limits, host, signal } = agent
  const isApi = choice.backend?.kind === 'api'
  const creating = choice.create(isApi ? (agent.settings ?? {}) : customSettings(agent))
  const model = await untilAborted(creating, signal)
  const sdk = await loadSdk(host.cwd, model)
  const generating = sdk.generateText({
    tools: isApi ? await mcpTools(agent, sdk) : undefined,
    messages: await messages(agent),
    model: await meter.watch(sdk, model),
    system: job.system ?? undefined,
    stopWhen: ({ steps }) => !withEngine((engine) => engine.allowsAnotherTurn(limits, steps.length, meter.usage)),
    abortSignal: signal,
    onStepFinish: (step) => meter.stepFinished(step),
  })
  const generation = await untilAborted(generating, signal)
  const { steps, finishReason } = generation
  const end: AgentEnd = {
    kind: 'returned',
    texts: steps.map(({ text }) => text),
    finishReason: String(finishReason),
    callsTool: steps.at(-1)?.toolCalls.some((call) => !call.providerExecuted) ?? false,
    usage: meter.usage,
  }
  return { end, generation }
}

/** The provider has a program do the work. The outcome is read from the program, as for our own workers. */
async function runProgram(choice: ModelChoice, worker: Worker, agent: RunningAgent): Promise<Generated> {
  const provider = PROGRAM_PROVIDERS[worker]
  if (!provider) throw new Error(`an agent step cannot run on ${worker}`)
  return withPrivateDirectory(async (privateDir) => {
    const program = await ProviderProcess.prepare(provider.adapt?.(agent) ?? agent, worker, choice.modelId, privateDir)
    const model = await choice.create(await provider.settings(program))
    const sdk = await loadSdk(agent.host.cwd, model)
    const generating = sdk.generateText({
      model: sdk.wrapLanguageModel({
        model,
        middleware: {
          specificationVersion: 'v3',
          // They are about settings that we chose, and the SDK would print them.
          wrapGenerate: async ({ doGenerate }) => ({ ...(await doGenerate()), warnings: [] }),
        },
      }),
      system: (provider.takesSystem && agent.job.system) || undefined,
      messages: await messages(agent),
      // Another try would repeat work that was done and paid for.
      maxRetries: 0,
      abortSignal: agent.signal,
    })
    const [result] = await Promise.allSettled([untilAborted(generating, agent.signal)])
    const outcome = await program.finish(result.status === 'rejected')
    const generation = result.status === 'fulfilled' ? result.value : undefined
    if (outcome) return { end: { kind: 'programExited', outcome }, generation }
    throw result.status === 'rejected' ? result.reason : new Error(`the provider did not start ${worker}`)
  })
}

function customSettings({ job, host, settings }: RunningAgent): Settings {
  const confined = job.tools && { permissionMode: 'default', allowedTools: job.tools }
  if (settings) return { ...settings, ...confined }
  const mcpServers = mcpServersOf(job, host)
  return {
    ...(Object.keys(mcpServers).length > 0 && { mcpServers }),
    ...(confined ?? { permissionMode: 'bypassPermissions' }),
  }
}

async function messages({ job, host }: RunningAgent): Promise<object[]> {
  const image = job.screenshot ? await host.screenshot() : null
  const attached = image?.length ? [{ type: 'file', data: image, mediaType: 'image/jpeg' }] : []
  return [{ role: 'user', content: [{ type: 'text', text: job.prompt }, ...attached] }]
}
