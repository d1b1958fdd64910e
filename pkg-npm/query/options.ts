// A query's options. An unknown or unsupported one is an error, so that none is silently ignored.

import { listOf, MAP, misfit, oneOf, type Shape } from '../../js-shims/util/shapes.js'
import { isMap } from '../../js-shims/util/values.js'
import type { McpServerDef } from '../../js-shims/workers/mcp-registry.js'
import type { Modes } from '../../js-shims/workers/steering.js'
import type { ApprovalRequest } from './messages.js'

export type PermissionMode = Modes['permissionMode']
export type AgentMode = Modes['agentMode']

export type PermissionResult =
  /** `answers` is for an `AskUserQuestion`: it maps the text of each question to the chosen label. */
  | { behavior: 'allow'; scope?: 'once' | 'session'; answers?: Record<string, string> }
  | { behavior: 'deny'; message?: string }

export type CanUseTool = (
  request: ApprovalRequest,
  context: { signal: AbortSignal },
) => PermissionResult | Promise<PermissionResult>

export interface QueryOptions {
  cwd?: string
  model?: string
  effort?: 'low' | 'medium' | 'high' | 'xhigh' | 'max'
  agentMode?: AgentMode
  permissionMode?: PermissionMode
  canUseTool?: CanUseTool
  sessionId?: string
  /** Go on with the directory's latest session. */
  continue?: boolean
  appendSystemPrompt?: string
  /** Rules for the calls that need no approval. */
  allowedTools?: string[]
  /** Rules for the calls that are always denied. */
  disallowedTools?: string[]
  mcpServers?: Record<string, McpServerDef>
  includePartialToolInput?: boolean
  /** The most model calls for one message. */
  maxTurns?: number
  /** In dollars, for the whole query. */
  maxCost?: number
  /** Leave no run in `.loop/runs`. */
  standalone?: boolean
  background?: 'wait'
  /** More variables for claude, like `env`. Their values are masked in the journal and in errors. */
  secrets?: Record<string, string>
  env?: Record<string, string | undefined>
  abortController?: AbortController
  stderr?: (text: string) => void
  pathToClaudeExecutable?: string
  extraArgs?: string[]
}

const type = (name: string): Shape => [`a ${name}`, (value) => typeof value === name]
const NAME: Shape = ['a string that is not empty', (value) => typeof value === 'string' && value.trim() !== '']
/** We check for NUL ourselves, because Node's own error would print the value, which may be a secret. */
const VARIABLES: Shape = [
  'an object of strings with no NUL in them',
  (value) =>
    isMap(value) &&
    Object.values(value).every((it) => it === undefined || (typeof it === 'string' && !it.includes('\0'))),
]

const SHAPES: Record<keyof QueryOptions, Shape> = {
  cwd: type('string'),
  model: NAME,
  effort: oneOf('low', 'medium', 'high', 'xhigh', 'max'),
  agentMode: oneOf('agent', 'plan', 'ask'),
  permissionMode: oneOf('default', 'auto', 'ask', 'acceptEdits', 'bypass'),
  canUseTool: type('function'),
  sessionId: NAME,
  continue: type('boolean'),
  appendSystemPrompt: type('string'),
  allowedTools: listOf('strings'),
  disallowedTools: listOf('strings'),
  mcpServers: MAP,
  includePartialToolInput: type('boolean'),
  maxTurns: ['a whole number from 1', (value) => Number.isInteger(value) && (value as number) >= 1],
  maxCost: ['a number of dollars', (value) => Number.isFinite(value) && (value as number) >= 0],
  standalone: type('boolean'),
  background: oneOf('wait'),
  secrets: VARIABLES,
  env: VARIABLES,
  abortController: ['an AbortController', (value) => value instanceof AbortController],
  stderr: type('function'),
  pathToClaudeExecutable: type('string'),
  extraArgs: listOf('strings'),
}

export function checkOptions(options: QueryOptions): void {
  const problem = misfit(options, SHAPES, 'options.')
  if (problem) throw new TypeError(problem)
  if (options.continue && options.sessionId) throw new TypeError('give sessionId or continue, not both')
}

/** Drops the `anthropic/` that claude does not take. Throws for another vendor's model. */
export function claudeModel(name: string): string {
  const [, vendor = 'anthropic', model = name] = /^([\w-]+)\/(.*)$/.exec(name) ?? []
  if (vendor !== 'anthropic') throw new Error(`Claude Code runs only anthropic/… models, and not ${name}`)
  if (!model?.trim()) throw new TypeError('a model needs a name')
  return model
}
