// Running a flow whose skills the caller carries out.

import { resolve } from 'node:path'
import { rootScope } from '../../js-shims/platform/root-scope.js'
import type { Scope, Vars } from '../../js-shims/run/scope.js'
import { Emitter } from '../../js-shims/util/emitter.js'
import { errorMessage } from '../../js-shims/util/values.js'
import type { FlowDefinition, FlowTool, SkillStep } from '../language/flows-types.js'
import { Context } from '../runtime/context.js'
import { render } from '../runtime/render.js'
import { Loop } from './loop.js'

export interface SkillRequest {
  skill: string
  /** With its refs resolved. */
  prompt: string
  /** What is set here, later steps and conditions see. */
  variables: Vars
  config?: Record<string, unknown>
  tool: FlowTool
  model?: string
}

export interface SkillOutcome {
  output: string
  success: boolean
  error?: string
}

export type SkillExecutor = (request: SkillRequest) => SkillOutcome | Promise<SkillOutcome>

export interface SkillResult extends SkillOutcome {
  stepName: string
  skill: string
}

export interface FlowResult {
  flowName: string
  /** True if the flow reached its end and every skill succeeded. */
  success: boolean
  /** One for each skill that ran, in order. */
  results: SkillResult[]
  variables: Vars
  /** Why the flow did not reach its end. */
  error?: string
}

export interface FlowRun {
  flow: FlowDefinition
  initialVariables?: Vars
  signal?: AbortSignal
}

export interface FlowEngine {
  executeFlow(run: FlowRun): Promise<FlowResult>
}

export function createFlowEngine({ skillExecutor }: { skillExecutor: SkillExecutor }): FlowEngine {
  if (typeof skillExecutor !== 'function') throw new TypeError('createFlowEngine needs { skillExecutor }, a function')
  return { executeFlow: (run) => execute(skillExecutor, run) }
}

async function execute(executor: SkillExecutor, { flow, initialVariables, signal }: FlowRun): Promise<FlowResult> {
  const variables = { ...flow.variables, ...initialVariables }
  const results: SkillResult[] = []

  async function skill(ctx: Context, fields: unknown): Promise<void> {
    const { name, skill, prompt, config, tool, model } = fields as SkillStep
    const seen = { ...ctx.vars }
    for (const counter of ['_index', '_total']) if (!Object.hasOwn(variables, counter)) delete seen[counter]
    let outcome: SkillOutcome
    const given = { ...seen }
    try {
      // A scope of its own, since in a flow no step's name hides a variable.
      const refs = rootScope({ vars: { ...seen, lastResult: ctx.get('lastResult') }, observer: new Emitter() })
      outcome = checked(
        await executor({
          skill,
          prompt: await render(refs, prompt),
          variables: given,
          config,
          tool: tool ?? flow.defaultTool ?? 'claude-agent',
          model: model ?? flow.defaultModel,
        }),
      )
    } catch (error) {
      outcome = { output: '', success: false, error: errorMessage(error) }
    }
    for (const key of Object.keys({ ...seen, ...given }).filter((key) => !Object.is(given[key], seen[key]))) {
      variables[key] = given[key]
      for (let scope: Scope | undefined = Context.scope(ctx); scope; scope = scope.parent) {
        scope.bindDefault(key, given[key])
      }
    }
    results.push({ stepName: name, skill, ...outcome })
    ctx.set('lastResult', outcome)
  }

  // The variables go in as they are, since they need not be JSON.
  const text = JSON.stringify({ ...flow, variables: undefined }, null, 2)
  const source = { path: resolve('flow.jsonc'), text, customActions: ['skill'], skills: 'action' as const }
  const error = await Loop.fromFile(flow.name ?? '', { source, actions: { skill } })
    .on('log', ({ message }) => console.warn(message))
    .run({ vars: variables, signal, quiet: true })
    .then(({ status, error }) => (status === 'completed' ? undefined : (error ?? status)), errorMessage)
  const success = error === undefined && results.every((result) => result.success)
  return { flowName: flow.name, success, results, variables, ...(error !== undefined && { error }) }
}

function checked(outcome: SkillOutcome | undefined): SkillOutcome {
  if (typeof outcome?.success !== 'boolean') throw new TypeError('the skill executor must return { output, success }')
  const { output = '', success, error } = outcome
  return { output, success, ...(error !== undefined && { error }) }
}
