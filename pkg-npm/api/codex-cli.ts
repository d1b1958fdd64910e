import type { Context } from '../runtime/context.js'
import { runPrompt } from '../runtime/prompt.js'
import type { ClaudeCliOptions, ClaudeCliResult } from './claude-cli.js'
import type { McpServerDef } from './workers.js'

export type CodexCliOptions = Omit<ClaudeCliOptions, 'screenshot' | 'maxTurns'>
export type CodexCliResult = ClaudeCliResult

/** Has the `codex` binary do a task. It throws if the worker fails, or says that it has. */
export async function codexCli(ctx: Context, prompt: string, options: CodexCliOptions = {}): Promise<CodexCliResult> {
  return { ok: true, output: await runPrompt(ctx, { ...options, prompt, worker: 'codex' }) }
}

/** `-c` flags that attach MCP servers, for programs that start Codex themselves. They put any secret into argv. */
export function codexMcpArgs(servers?: Record<string, McpServerDef> | null): string[] {
  const toml = (value: unknown): string => JSON.stringify(String(value))
  return Object.entries(servers ?? {}).flatMap(([name, { command, args, env, url, headers }]) => {
    const table = (key: string, entries = {}): string[] =>
      Object.entries(entries).map(([inner, value]) => `${key}.${inner}=${toml(value)}`)
    const settings = url
      ? [`url=${toml(url)}`, ...table('http_headers', headers)]
      : [
          `command=${toml(command)}`,
          ...(args?.length ? [`args=[${args.map(toml).join(', ')}]`] : []),
          ...table('env', env),
        ]
    return settings.flatMap((setting) => ['-c', `mcp_servers.${name}.${setting}`])
  })
}
