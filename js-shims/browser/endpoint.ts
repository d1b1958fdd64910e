// Serves one session's tools to workers: MCP over HTTP on loopback, at a path that only they are told.

import { randomBytes, timingSafeEqual } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { errorMessage } from '../util/values.js'
import { callConfined, offered } from './confine.js'
import type { Tools } from './tools.js'

declare const PACKAGE_VERSION: string

export interface Endpoint {
  readonly url: string
  close(): void
}

export async function serve(tools: () => Promise<Tools>): Promise<Endpoint> {
  const [{ Server }, { StreamableHTTPServerTransport }, { CallToolRequestSchema, ListToolsRequestSchema }] =
    await Promise.all([
      import('@modelcontextprotocol/sdk/server/index.js'),
      import('@modelcontextprotocol/sdk/server/streamableHttp.js'),
      import('@modelcontextprotocol/sdk/types.js'),
    ])

  /** The state is all in the browser, so each request gets a server of its own. */
  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const server = new Server({ name: 'browser', version: PACKAGE_VERSION }, { capabilities: { tools: {} } })
    server.setRequestHandler(ListToolsRequestSchema, async () => ({ tools: offered(await tools()) }))
    server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
      try {
        return await callConfined(await tools(), params.name, params.arguments ?? {})
      } catch (error) {
        return { content: [{ type: 'text', text: errorMessage(error) }], isError: true }
      }
    })
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true })
    response.on('close', () => server.close())
    await server.connect(transport)
    await transport.handleRequest(request, response)
  }

  const http = createServer().listen(0, '127.0.0.1').unref()
  await once(http, 'listening')
  const host = `127.0.0.1:${(http.address() as AddressInfo).port}`
  const path = Buffer.from(`/${randomBytes(24).toString('hex')}/mcp`)
  http.on('request', (request, response) => {
    const asked = Buffer.from(request.url ?? '')
    if (request.headers.host !== host || request.headers.origin) response.writeHead(403).end()
    else if (asked.length !== path.length || !timingSafeEqual(asked, path)) response.writeHead(404).end()
    else if (request.method !== 'POST') response.writeHead(405, { allow: 'POST' }).end()
    else answer(request, response).catch(() => response.destroy())
  })
  function close(): void {
    http.closeAllConnections()
    http.close()
  }
  return { url: `http://${host}${path}`, close }
}
