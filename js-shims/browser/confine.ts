// The part of Playwright's tools that workers get. They run in our process, outside any limit set on the worker, so
// nothing here may run Node code, touch a file or leave the web.

import type { Tool } from '@modelcontextprotocol/sdk/types.js'
import type { ToolResult } from './driver.js'
import type { Tools } from './tools.js'

const OFFERED = new Set(
  `click close console_messages drag drop emulate_media evaluate file_upload fill_form find handle_dialog hover
  mouse_click_xy mouse_down mouse_drag_xy mouse_move_xy mouse_up mouse_wheel navigate navigate_back network_request
  network_requests press_key resize select_option snapshot tabs take_screenshot type wait_for`
    .split(/\s+/)
    .map((name) => `browser_${name}`),
)

/** Without `paths`, `browser_file_upload` cancels a file chooser, which would otherwise block every tool. */
const WITHHELD = new Set(['filename', 'paths', 'isolatedContext'])

export function offered({ list }: Tools): Tool[] {
  return list
    .filter(({ name }) => OFFERED.has(name))
    .map((tool) => {
      const kept = Object.entries(tool.inputSchema.properties ?? {}).filter(([name]) => !WITHHELD.has(name))
      return { ...tool, inputSchema: { ...tool.inputSchema, properties: Object.fromEntries(kept) } }
    })
}

export async function callConfined(tools: Tools, name: string, args: Record<string, unknown>): Promise<ToolResult> {
  const tool = offered(tools).find((it) => it.name === name)
  if (!tool) throw new Error(`There is no tool ${name}`)
  const extra = Object.keys(args).find((key) => !Object.hasOwn(tool.inputSchema.properties ?? {}, key))
  if (extra !== undefined) throw new Error(`${name} does not take "${extra}" here`)

  const { pages, connection } = tools.tabs
  const refuse = (url: string): void => {
    if (!isWeb(url, connection.endpoint)) throw new Error(`The browser tools work on web pages only, not on ${url}`)
  }
  // A script in a local page can open other local files, so such a page is closed to workers even if the loop opened it.
  const checkTabs = (): void => {
    for (const page of pages) refuse(page.url())
  }
  if (typeof args.url === 'string') {
    const url = withScheme(args.url)
    refuse(url)
    args = { ...args, url }
  }
  const leaves = name === 'browser_navigate' || name === 'browser_tabs'
  if (!leaves) checkTabs()
  const result = await tools.call(name, args)
  if (!leaves) checkTabs()
  return result
}

/** `example.com` and `localhost:3000` are addresses too. */
function withScheme(url: string): string {
  if (URL.canParse(url) && !/^[\w.-]+:\d+(?:[/?#]|$)/.test(url)) return new URL(url).href
  return `${/^(?:localhost|127\.0\.0\.1|\[::1\])(?:[:/]|$)/.test(url) ? 'http' : 'https'}://${url}`
}

/** The port of a browser that we attached to is not the web: its pages list and close the user's tabs. */
function isWeb(address: string, endpoint: string | undefined): boolean {
  if (address === '' || /^(?:about:blank|chrome-error:|data:|blob:http)/.test(address)) return true
  if (!URL.canParse(address)) return false
  const { protocol, port } = new URL(address)
  const debugPort = endpoint && URL.canParse(endpoint) && new URL(endpoint).port
  return /^https?:$/.test(protocol) && !(debugPort && port === debugPort)
}
