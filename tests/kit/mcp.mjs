// A small MCP server. `echo` returns its text, and `token` returns the TOKEN in the server's environment, or over
// HTTP the Authorization header.

import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'

const TOOLS = { echo: ({ text }) => `echo: ${text}`, token: (_, token) => `token: ${token}` }
const inputSchema = { type: 'object', properties: { text: { type: 'string' } } }

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'fixture', version: '1.0.0' },
  }),
  'tools/list': () => ({ tools: Object.keys(TOOLS).map((name) => ({ name, description: name, inputSchema })) }),
  'tools/call': ({ name, arguments: input }, token) => ({
    content: [{ type: 'text', text: TOOLS[name](input, token) }],
  }),
}

/** The answer to a JSON-RPC message. A notification has none. */
export function answer({ id, method, params }, token = process.env.TOKEN) {
  if (id === undefined) return
  const body = METHODS[method]
    ? { result: METHODS[method](params, token) }
    : { error: { code: -32601, message: method } }
  return JSON.stringify({ jsonrpc: '2.0', id, ...body })
}

/** The definition of the server on stdio. */
export const mcpServer = (env = {}) => ({
  command: process.execPath,
  args: [fileURLToPath(new URL('mcp-stdio.mjs', import.meta.url))],
  env,
})

/** Serves it on loopback until the test ends. Resolves to the URL. */
export async function httpMcpServer(t) {
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end()
    const body = answer(await json(request), request.headers.authorization)
    response.writeHead(body ? 200 : 202, { 'content-type': 'application/json' }).end(body)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close().closeAllConnections())
  return `http://127.0.0.1:${server.address().port}/mcp`
}
