// The MCP server of `mcp.mjs`, as a program.

import { createInterface } from 'node:readline'
import { answer } from './mcp.mjs'

for await (const line of createInterface({ input: process.stdin })) {
  const body = answer(JSON.parse(line))
  if (body) console.log(body)
}
