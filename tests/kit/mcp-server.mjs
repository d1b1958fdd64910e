// An MCP server on stdio. `echo` returns its text, and `token` returns the TOKEN in its environment.

import { createInterface } from 'node:readline'

const TOOLS = { echo: ({ text }) => `echo: ${text}`, token: () => `token: ${process.env.TOKEN}` }
const inputSchema = { type: 'object', properties: { text: { type: 'string' } } }

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'fixture', version: '1.0.0' },
  }),
  'tools/list': () => ({ tools: Object.keys(TOOLS).map((name) => ({ name, description: name, inputSchema })) }),
  'tools/call': ({ name, arguments: input }) => ({ content: [{ type: 'text', text: TOOLS[name](input) }] }),
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  if (id === undefined) continue
  const answer = METHODS[method] ? { result: METHODS[method](params) } : { error: { code: -32601, message: method } }
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }))
}
