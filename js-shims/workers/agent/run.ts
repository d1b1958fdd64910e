// Runs a job on an AI SDK model.

import { withEngine } from '../../engine/engine.js'
import { withPrivateDirectory } from '../../fs/private-files.js'
import type { WorkerJob, WorkerOutcome } from '../../generated/engine.js'
import { followSignal } from '../../util/abort.js'
import { sleep } from '../../util/timers.js'
import { errorMessage } from '../../util/values.js'
import { mcpServersOf } from '../cli-worker.js'
import type { WorkerHost } from '../host.js'
import { claudeSettings } from './claude-code.js'
import { codexSettings, withOwnServers } from './codex-cli.js'
import { mcpTools } from './mcp-tools.js'
import { Meter } from './meter.js'
import { loadSdk } from './packages.js'
import { ProviderProcess } from './provider-process.js'
import { chooseModel, type ModelChoice } from './providers.js'
import { type RunningAgent, untilAborted } from './running-agent.js'
import type { Generation, Model, Settings } from './sdk.js'

const DEFAULT_MAX_STEPS = 50
const UNFINISHED = ['length', 'content-filter', 'error', 'tool-calls']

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
export async function driveAgent(job: WorkerJob, host: WorkerHost, call?: AgentArguments): Promise<AgentReport> {
  const { signal, abort, release } = followSignal(host.signal)
  void sleep(job.timeLimitMs, signal).then(abort)
  const cleanUps: (() => unknown)[] = []
  const maxTurns = job.maxTurns ?? DEFAULT_MAX_STEPS
  const shape = job.schema && `Answer with only JSON that meets this JSON Schema: ${job.schema}`
  const system = [job.system, shape].filter(Boolean).join('\n\n') || null
  const agent: RunningAgent = {
    job: { ...job, maxTurns, system, schema: null },
    host,
    signal,
    settings: call?.settings,
    defer: (it) => cleanUps.push(it),
  }
  const meter = new Meter(host)

  let report: AgentReport
  try {
    const choice = chooseModel(call?.model ?? job.model ?? '', host.cwd)
    const isProgram = choice.kind === 'claude' || choice.kind === 'codex'
    report = await (isProgram ? runProgram(choice, agent) : runModel(choice, agent, meter))
  } catch (error) {
    report = { outcome: { ending: 'failed', text: errorMessage(error), usage: meter.usage }, error }
  }
  if (signal.aborted && report.outcome.ending !== 'ok') {
    const why: WorkerOutcome = host.signal.aborted
      ? { ending: 'cancelled', text: 'the agent was cancelled' }
      : { ending: 'failed', text: `the agent timed out after ${job.timeLimitMs / 1000} s` }
    report = { outcome: { ...why, usage: report.outcome.usage } }
  }
  await Promise.allSettled(cleanUps.map(async (cleanUp) => cleanUp()))
  abort()
  release()
  return report
}

/** The provider only talks to a model, or is the user's own. */
async function runModel(choice: ModelChoice, agent: RunningAgent, meter: Meter): Promise<AgentReport> {
  const { job, host, signal } = agent
  const isApi = choice.kind === 'api'
  const creating = choice.create(isApi ? (agent.settings ?? {}) : customSettings(agent))
  const model = await untilAborted(creating, signal)
  const sdk = await loadSdk(host.cwd, model)
  const generating = sdk.generateText({
    tools: isApi ? await mcpTools(agent, sdk) : undefined,
    messages: await messages(agent),
    model: await meter.watch(sdk, model),
    system: job.system ?? undefined,
    stopWhen: ({ steps }) => steps.length >= Number(job.maxTurns) || meter.isOver(job.share),
    abortSignal: signal,
    onStepFinish: (step) => meter.stepFinished(step),
  })
  const generation = await untilAborted(generating, signal)
  const concluded = conclude(generation, job)
  const ending = concluded.ending !== 'ok' && meter.isOver(job.share) ? 'overShare' : concluded.ending
  return { outcome: { ...concluded, ending, usage: meter.usage }, generation }
}

/** The provider has a program do the work. The outcome is read from the program, as for our own workers. */
async function runProgram(choice: ModelChoice, agent: RunningAgent): Promise<AgentReport> {
  return withPrivateDirectory(async (privateDir) => {
    const worker = choice.kind === 'claude' ? 'claude' : 'codex'
    const program = await ProviderProcess.prepare(
      worker === 'codex' ? withOwnServers(agent) : agent,
      worker,
      choice.modelId,
      privateDir,
    )
    const model = await choice.create(await (worker === 'claude' ? claudeSettings : codexSettings)(program))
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
      // claude takes it as an argument, since its provider would make it part of the prompt.
      system: (worker === 'codex' && agent.job.system) || undefined,
      messages: await messages(agent),
      // Another try would repeat work that was done and paid for.
      maxRetries: 0,
      abortSignal: agent.signal,
    })
    const [result] = await Promise.allSettled([untilAborted(generating, agent.signal)])
    const ended = await program.finish(result.status === 'rejected')
    if (ended) return { outcome: ended, generation: result.status === 'fulfilled' ? result.value : undefined }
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

function conclude({ finishReason, steps }: Generation, job: WorkerJob): WorkerOutcome {
  // Some servers finish with `stop` even when they call a tool.
  const wantsTools = steps.at(-1)?.toolCalls.some((call) => !call.providerExecuted)
  if (wantsTools && steps.length >= Number(job.maxTurns)) {
    return {
      ending: 'limit',
      text: `the agent reached its step limit (maxSteps: ${job.maxTurns}) before it had finished`,
    }
  }
  if (wantsTools || UNFINISHED.includes(finishReason)) {
    return { ending: 'failed', text: `the agent stopped before it had finished (${finishReason})` }
  }
  return { ending: 'ok', text: withEngine((engine) => engine.agentAnswer(steps.map(({ text }) => text))) }
}
