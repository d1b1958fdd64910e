// What the two kinds of `PlaywrightSession` have in common: a browser on this machine, and a daemon's.

import type { ClickOptions, ScrollOptions } from './session.js'

export interface PlaywrightOptions {
  /** The URL of a daemon that owns the browser. The other options then do not apply. */
  daemon?: string
  /** Start a browser (the default), or attach to a running one over CDP or through Playwright's extension. */
  mode?: 'launch' | 'cdp' | 'extension'
  /** Where `cdp` attaches. The default is http://localhost:9222. */
  cdpUrl?: string
  /** The name of a profile in ~/.loopdeloop/profiles, which keeps a launched browser's logins between runs. */
  profile?: string
  /** Shows a launched browser's window. */
  headed?: boolean
  executablePath?: string
}

/** The result of a Playwright MCP tool. */
export type ToolResult = {
  content: { type: string; text?: string; data?: string; mimeType?: string }[]
  isError?: boolean
}

export interface Driver {
  readonly mcpUrl: string | null
  ensure(): Promise<boolean>
  prepareMcp(): Promise<void>
  navigate(url: string): Promise<void>
  click(options: ClickOptions): Promise<void>
  type(text: string): Promise<void>
  key(key: string): Promise<void>
  scroll(options: ScrollOptions): Promise<void>
  screenshot(): Promise<Buffer>
  /** Takes the source of a function with no parameters. */
  evaluate(source: string): Promise<unknown>
  mcp(tool: string, args: Record<string, unknown>): Promise<ToolResult>
  lane(id: string): Driver
  destroy(): Promise<void>
}

/** How long a click waits for its element. */
export const FIND_MS = 10_000

export function notFound({ selector, text }: ClickOptions): Error {
  const wanted = selector ? `matches the selector ${JSON.stringify(selector)}` : `has the text ${JSON.stringify(text)}`
  return new Error(`click: no visible element ${wanted} after ${FIND_MS / 1000} s`)
}

export function textOf({ content }: ToolResult): string {
  return content.flatMap((part) => part.text ?? []).join('\n')
}

/** The tool's result, unless it reports a failure. */
export function succeeded(tool: string, result: ToolResult): ToolResult {
  if (result.isError) throw new Error(`${tool} failed: ${textOf(result).replace(/^### Error\n/, '')}`)
  return result
}
