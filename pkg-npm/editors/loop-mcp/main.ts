// `loop-mcp`: an MCP server on stdio, through which an agent writes and checks loop files. It runs none.

import { listLoops, readLoop, validateLoop, writeLoop } from './folder.js'

declare const PACKAGE_VERSION: string

/** The SDK turns what a tool throws into a result with `isError`. */
const answer = (text: string): { content: { type: 'text'; text: string }[] } => ({ content: [{ type: 'text', text }] })

async function serve(): Promise<void> {
  const [{ McpServer }, { StdioServerTransport }, { z }] = await Promise.all([
    import('@modelcontextprotocol/sdk/server/mcp.js'),
    import('@modelcontextprotocol/sdk/server/stdio.js'),
    import('zod'),
  ])
  const server = new McpServer({ name: 'loop-mcp', version: PACKAGE_VERSION })
  const filename = z.string().describe('A file name with no folder. ".loop" is added if it is missing.')
  const annotations = { readOnlyHint: true }
  const content = z.string().describe('YAML front matter with a name, then a "## step-name" section of YAML per step.')

  server.registerTool(
    'write_loop',
    {
      description: 'Check a .loop file and, if it has no errors, save it. Every problem is listed with its line.',
      inputSchema: { filename, content },
    },
    (input) => answer(writeLoop(input.filename, input.content)),
  )
  server.registerTool(
    'read_loop',
    { description: 'Read a .loop file.', inputSchema: { filename }, annotations },
    (input) => answer(readLoop(input.filename)),
  )
  server.registerTool('list_loops', { description: 'List the .loop files.', annotations }, () => answer(listLoops()))
  server.registerTool(
    'validate_loop',
    {
      description: 'Check a saved .loop file, and the files that it names, without running anything.',
      inputSchema: { filename },
      annotations,
    },
    (input) => answer(validateLoop(input.filename)),
  )
  await server.connect(new StdioServerTransport())
}

void serve()
