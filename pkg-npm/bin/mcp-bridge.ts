// `mcp-bridge CONFIG NAME` serves one server of a private config file on stdio.
// Codex takes its servers as arguments, which any user can read, so it is given this command in their place.

import { spawn } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { errorMessage } from '../../js-shims/util/values.js'
import type { McpServerDef } from '../../js-shims/workers/mcp-registry.js'

function fail(error: unknown): never {
  console.error(errorMessage(error))
  process.exit(1)
}

async function relay(url: URL, { type, headers }: McpServerDef): Promise<void> {
  const { StdioServerTransport } = await import('@modelcontextprotocol/sdk/server/stdio.js')
  const Remote =
    type === 'sse'
      ? (await import('@modelcontextprotocol/sdk/client/sse.js')).SSEClientTransport
      : (await import('@modelcontextprotocol/sdk/client/streamableHttp.js')).StreamableHTTPClientTransport
  const [local, remote] = [new StdioServerTransport(), new Remote(url, { requestInit: { headers } })]
  remote.onmessage = (message) => {
    const version = 'result' in message ? message.result.protocolVersion : undefined
    if (typeof version === 'string') remote.setProtocolVersion(version)
    void local.send(message)
  }
  local.onmessage = (message) => {
    remote.send(message).catch((error: unknown) => {
      if (!('id' in message && 'method' in message)) return
      void local.send({ jsonrpc: '2.0', id: message.id, error: { code: -32603, message: errorMessage(error) } })
    })
  }
  process.stdin.on('end', () => process.exit())
  await remote.start()
  await local.start()
}

const [config = '', name = ''] = process.argv.slice(2)
const server: McpServerDef = JSON.parse(readFileSync(config, 'utf8')).mcpServers[name]
if (server.url) relay(new URL(server.url), server).catch(fail)
else {
  const child = spawn(server.command ?? '', server.args ?? [], {
    env: { ...process.env, ...server.env },
    stdio: 'inherit',
  })
  child.on('error', fail).on('exit', (code) => process.exit(code ?? 1))
}
