// Playwright's MCP tools, run in this process on one session's tabs.

import { join } from 'node:path'
import type { Tool } from '@modelcontextprotocol/sdk/types.js'
import type { ToolResult } from './driver.js'
import type { Tabs } from './tabs.js'

declare const PACKAGE_VERSION: string

export interface Tools {
  readonly tabs: Tabs
  readonly list: Tool[]
  call(name: string, args: Record<string, unknown>): Promise<ToolResult>
  close(): Promise<void>
}

/** Longer than the tools' own limit for a navigation, so that theirs is the error that is seen. */
const CALL_MS = 120_000

export async function openTools(tabs: Tabs): Promise<Tools> {
  const [{ default: playwright }, { Client }, { InMemoryTransport }] = await Promise.all([
    import('@playwright/mcp'),
    import('@modelcontextprotocol/sdk/client/index.js'),
    import('@modelcontextprotocol/sdk/inMemory.js'),
  ])
  const server = await playwright.createConnection(
    {
      capabilities: ['vision'],
      outputDir: join(tabs.connection.directory, 'output'),
      filePaths: 'absolute',
      // Each action would write a snapshot to a file that a confined worker cannot read. `browser_snapshot` returns one.
      snapshot: { mode: 'none' },
      codegen: 'none',
      webmcp: false,
    },
    async () => {
      keepRejectionsFatal()
      return tabs.view()
    },
  )
  const client = new Client({ name: 'loop-sdk', version: PACKAGE_VERSION })
  const [near, far] = InMemoryTransport.createLinkedPair()
  await server.connect(far)
  await client.connect(near)

  async function call(name: string, args: Record<string, unknown>): Promise<ToolResult> {
    await tabs.current()
    const result = await tabs.lend(() => client.callTool({ name, arguments: args }, undefined, { timeout: CALL_MS }))
    if (name === 'browser_tabs' && args.action === 'select' && !result.isError) tabs.select(Number(args.index))
    return result as ToolResult
  }
  return { tabs, list: (await client.listTools()).tools, call, close: () => client.close() }
}

/** Right after they get their context, the tools start to swallow every unhandled rejection of the whole process. */
function keepRejectionsFatal(): void {
  const before = process.listeners('unhandledRejection')
  // This runs once the promises that are ready now have settled, and before any timer or I/O.
  process.nextTick(() => {
    for (const listener of process.listeners('unhandledRejection')) {
      if (!before.includes(listener)) process.off('unhandledRejection', listener)
    }
  })
}
