// Gives an API model the tools of the job's MCP servers, as far as the allowlist goes.

import { withEngine } from '../../engine/engine.js'
import { workerDirectory } from '../../fs/private-files.js'
import type { AgentTools } from '../../generated/engine.js'
import { type Child, startProcess } from '../../process/process.js'
import { errorMessage } from '../../util/values.js'
import { launchContext } from '../launch-context.js'
import type { McpServerDef } from '../mcp-registry.js'
import { StdioTransport } from './mcp-stdio.js'
import { loadMcp } from './packages.js'
import { type RunningAgent, untilAborted } from './running-agent.js'
import type { Sdk, Tools } from './sdk.js'

const START_LIMIT_MS = 30_000
/** How long an HTTP server has to acknowledge the end of its session. */
const CLOSE_LIMIT_MS = 2000

interface Client {
  listTools(options: { params?: { cursor: string } }): Promise<{ nextCursor?: string }>
  toolsFromDefinitions(page: object): Tools
  close(): Promise<void>
}

interface Mcp {
  createMCPClient(config: { transport: object; initializationOptions: { signal: AbortSignal } }): Promise<Client>
}

/** Model APIs take only these characters in the name of a tool. */
const safe = (name: string): string => name.replaceAll(/[^\w-]/g, '_')

async function listTools(client: Client): Promise<Tools> {
  const tools: Tools = {}
  let cursor: string | undefined
  do {
    const page = await client.listTools(cursor ? { params: { cursor } } : {})
    Object.assign(tools, client.toolsFromDefinitions(page))
    cursor = page.nextCursor
  } while (cursor)
  return tools
}

async function connect(mcp: Mcp, server: McpServerDef, agent: RunningAgent): Promise<Tools> {
  const { job, host } = agent
  if (!(server.command ? [undefined, 'stdio'] : ['http', 'sse']).includes(server.type)) {
    throw new Error('its type must be stdio with a command, or http or sse with a url')
  }
  let child: Child | undefined
  let transport: object = { type: server.type, url: server.url, headers: server.headers }
  if (server.command) {
    child = await startProcess(server.command, server.args ?? [], {
      cwd: workerDirectory(job.workdir, host),
      env: server.env ?? {},
      signal: agent.signal,
      timeLimitMs: Number.POSITIVE_INFINITY,
      stopSignal: 'SIGTERM',
    })
    const stdio = new StdioTransport(child)
    agent.defer(() => stdio.close())
    host.started(child)
    transport = stdio
  }
  const signal = AbortSignal.any([agent.signal, AbortSignal.timeout(START_LIMIT_MS)])
  try {
    const client = await untilAborted(mcp.createMCPClient({ transport, initializationOptions: { signal } }), signal)
    agent.defer(() => untilAborted(client.close(), AbortSignal.timeout(CLOSE_LIMIT_MS)))
    return await untilAborted(listTools(client), signal)
  } catch (error) {
    child?.stop()
    throw new Error((await child?.exit)?.stderr.trim() || errorMessage(error))
  }
}

async function offered(limits: AgentTools, agent: RunningAgent, sdk: Sdk): Promise<Tools> {
  const servers = Object.entries<McpServerDef>(JSON.parse(withEngine(() => limits.config())).mcpServers)
  if (servers.length === 0) return {}
  const mcp = await loadMcp<Mcp>(agent.host.cwd, sdk)
  const tools: Tools = {}
  const failures: string[] = []
  const connections = await Promise.allSettled(servers.map(([, server]) => connect(mcp, server, agent)))
  for (const [index, connection] of connections.entries()) {
    const server = servers[index]?.[0]
    if (connection.status === 'rejected') {
      const why = withEngine(() => limits.redact(errorMessage(connection.reason)))
      failures.push(`MCP server "${server}" failed to start: ${why}`)
      continue
    }
    for (const [name, tool] of Object.entries(connection.value)) {
      const fullName = `mcp__${server}__${name}`
      if (withEngine(() => limits.allows(fullName, safe(fullName)))) tools[safe(fullName)] = tool
    }
  }
  if (failures.length > 0) throw new Error(failures.join('\n'))
  return tools
}

/** The servers stay connected until the agent ends. */
export async function mcpTools(agent: RunningAgent, sdk: Sdk): Promise<Tools> {
  // A model with no servers needs no directory.
  if (!agent.job.mcp && !agent.host.browserUrl) return {}
  const context = await launchContext({ ...agent.job, screenshot: false }, agent.host, '')
  const limits = withEngine((engine) => new engine.AgentTools(agent.job, context))
  try {
    return await offered(limits, agent, sdk)
  } finally {
    withEngine(() => limits.free())
  }
}
