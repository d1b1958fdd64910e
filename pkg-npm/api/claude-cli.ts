import type { Context } from '../runtime/context.js'
import { runPrompt } from '../runtime/prompt.js'
import type { McpServerDef } from './workers.js'

export { STRICT_DEFAULT_TOOLS } from '../language/files.js'
export { buildPermissionArgs } from './workers.js'

export interface ClaudeCliOptions {
  model?: string
  /** Attach a screenshot of the session's page. */
  screenshot?: boolean
  /** The allowlist. `[]` allows nothing. With no list and no `enforce`, the worker skips permissions. */
  tools?: string[]
  /** Confine the worker to `STRICT_DEFAULT_TOOLS` if no tools are given. */
  enforce?: boolean
  maxTurns?: number
  /** Where the worker runs. By default it gets the run's private directory. */
  cwd?: string
  /** In milliseconds. The default is 30 minutes. */
  timeout?: number
  retries?: number
  mcpServers?: Record<string, McpServerDef>
}

export interface ClaudeCliResult {
  ok: true
  output: string
}

/** Has the `claude` binary do a task. It throws if the worker fails, or says that it has. */
export async function claudeCli(
  ctx: Context,
  prompt: string,
  options: ClaudeCliOptions = {},
): Promise<ClaudeCliResult> {
  return { ok: true, output: await runPrompt(ctx, { ...options, prompt, worker: 'claude' }) }
}
