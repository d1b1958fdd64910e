// The user's named MCP servers.

import { readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { isMap } from '../util/values.js'

/** A program that speaks MCP on stdio (`command`), or an endpoint (`url`). */
export interface McpServerDef {
  type?: string
  command?: string
  args?: string[]
  env?: Record<string, string>
  url?: string
  headers?: Record<string, string>
}

/** Names from the registry, or definitions by name. */
export type McpSpec = string[] | Record<string, McpServerDef>

export const MCP_REGISTRY_PATH: string = join(homedir(), '.loopdeloop', 'mcp.json')

/** The registry's definitions by name. With no file, there are none. */
export function loadMcpRegistry(): Record<string, McpServerDef> {
  let registry: unknown
  try {
    registry = JSON.parse(new TextDecoder().decode(readFileSync(MCP_REGISTRY_PATH)))
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException
    if (code === 'ENOENT') return {}
    // The parser's message can quote the file, which holds tokens.
    const why = code ? `cannot be read (${code})` : `is not valid JSON${/ at position \d+/.exec(message) ?? ''}`
    throw new Error(`the MCP registry ${MCP_REGISTRY_PATH} ${why}`)
  }
  const servers = isMap(registry) ? (registry.mcpServers ?? registry) : registry
  if (!isMap(servers)) throw new Error(`the MCP registry ${MCP_REGISTRY_PATH} must map names to server definitions`)
  return servers as Record<string, McpServerDef>
}

function checked(name: string, definition: McpServerDef | undefined, where: string): [string, McpServerDef] {
  if (definition?.command || definition?.url) return [name, definition]
  throw new Error(`MCP server "${name}"${where} needs a "command" or a "url"`)
}

/** The definitions that a spec stands for. The registry is read only for names. */
export function resolveMcpServers(spec?: McpSpec | null): Record<string, McpServerDef> {
  if (isMap(spec)) return Object.fromEntries(Object.entries(spec).map(([name, server]) => checked(name, server, '')))
  if (!Array.isArray(spec ?? [])) throw new Error('MCP servers must be a list of names or a map of definitions')
  if (!spec?.length) return {}
  const registry = loadMcpRegistry()
  const named = (name: string): [string, McpServerDef] => {
    if (Object.hasOwn(registry, name)) return checked(name, registry[name], ` in ${MCP_REGISTRY_PATH}`)
    const known = Object.keys(registry).join(', ') || 'none'
    throw new Error(`no server named "${name}" in the MCP registry ${MCP_REGISTRY_PATH} (it has ${known})`)
  }
  return Object.fromEntries(spec.map(named))
}
