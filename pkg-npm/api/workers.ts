// Helpers for programs that start workers themselves.

import { STRICT_DEFAULT_TOOLS } from '../../js-shims/generated/constants.js'

export type { McpServerDef, McpSpec } from '../../js-shims/workers/mcp-registry.js'
export { loadMcpRegistry, MCP_REGISTRY_PATH, resolveMcpServers } from '../../js-shims/workers/mcp-registry.js'

/**
 * The flags that tell `claude` which tools need no approval. They do not confine it: `claudeCli` does.
 * With `enforce` and no tools, the list is the strict default. `hasSession` adds the browser.
 */
export function buildPermissionArgs(tools?: readonly string[] | null, enforce = false, hasSession = false): string[] {
  if (!tools?.length && !enforce) return ['--dangerously-skip-permissions']
  const rules = new Set(tools?.length ? tools : STRICT_DEFAULT_TOOLS)
  if (hasSession) rules.add('mcp__browser')
  return ['--allowedTools', [...rules].join(',')]
}
