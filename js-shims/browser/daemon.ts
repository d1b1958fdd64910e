// The client of an HTTP daemon that owns the browser. docs/browser.md lists its routes.

import { errorMessage } from '../util/values.js'
import { type Driver, FIND_MS, notFound, succeeded, type ToolResult, textOf } from './driver.js'
import type { ClickOptions, ScrollOptions } from './session.js'

const REQUEST_MS = 120_000

export class DaemonDriver implements Driver {
  readonly #daemon: string
  readonly #id: string
  readonly #path: string
  #ensured: Promise<boolean> | undefined

  constructor(daemon: string, id: string) {
    this.#daemon = daemon.replace(/\/$/, '')
    this.#id = id
    this.#path = `/sessions/${encodeURIComponent(id)}`
  }

  get mcpUrl(): string {
    return `${this.#daemon}${this.#path}/mcp`
  }

  ensure(): Promise<boolean> {
    this.#ensured = this.#create()
    this.#ensured.catch(() => {
      this.#ensured = undefined
    })
    return this.#ensured
  }

  async prepareMcp(): Promise<void> {
    await (this.#ensured ?? this.ensure())
  }

  async navigate(url: string): Promise<void> {
    await this.#act('navigate', { url })
  }

  async click(options: ClickOptions): Promise<void> {
    const { x, y } = options.selector || options.text ? await this.#find(options) : options
    await this.#act('click', { x, y, button: options.button ?? 'left' })
  }

  async type(text: string): Promise<void> {
    await this.#act('type', { text })
  }

  async key(key: string): Promise<void> {
    await this.#act('key', { key })
  }

  async scroll({ x = 0, y = 0, deltaX = 0, deltaY = 0 }: ScrollOptions): Promise<void> {
    await this.#act('scroll', { x, y, deltaX, deltaY })
  }

  screenshot(): Promise<Buffer> {
    return this.#act('screenshot')
  }

  async evaluate(source: string): Promise<unknown> {
    const text = textOf(await this.mcp('browser_evaluate', { function: source }))
    const value = (/^### Result\n(.*?)(?:\n### |$)/s.exec(text)?.[1] ?? text).trim()
    try {
      return JSON.parse(value)
    } catch {
      return value === 'undefined' ? undefined : value
    }
  }

  async mcp(tool: string, args: Record<string, unknown>): Promise<ToolResult> {
    const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: tool, arguments: args } }
    const body = String(await this.#act('mcp', call))
    // MCP lets a server answer with JSON or with a stream of events, of which the answer is the last.
    const { result, error } = JSON.parse([...body.matchAll(/^data:([^\n]+)/gm)].at(-1)?.[1] ?? body)
    if (!result) throw new Error(`${tool} failed: ${error?.message ?? body}`)
    return succeeded(tool, result)
  }

  lane(id: string): Driver {
    return new DaemonDriver(this.#daemon, id)
  }

  async destroy(): Promise<void> {
    this.#ensured = undefined
    await this.#request('DELETE', this.#path)
  }

  async #create(): Promise<boolean> {
    const sessions: { id: string }[] = JSON.parse(String(await this.#request('GET', '/sessions')))
    if (sessions.some(({ id }) => id === this.#id)) return false
    await this.#request('POST', '/sessions', { id: this.#id })
    return true
  }

  async #find({ selector, text }: ClickOptions): Promise<{ x: number; y: number }> {
    const deadline = Date.now() + FIND_MS
    do {
      const point = await this.evaluate(`() => (${LOCATE})(${JSON.stringify({ selector, text })})`)
      if (point && typeof point === 'object') return point as { x: number; y: number }
      await new Promise((later) => setTimeout(later, 250))
    } while (Date.now() < deadline)
    throw notFound({ selector, text })
  }

  async #act(action: string, body?: object): Promise<Buffer> {
    await this.prepareMcp()
    return this.#request(body ? 'POST' : 'GET', `${this.#path}/${action}`, body)
  }

  async #request(method: string, path: string, body?: object): Promise<Buffer> {
    const response = await fetch(this.#daemon + path, {
      method,
      headers: {
        accept: 'application/json, text/event-stream, */*',
        ...(body && { 'content-type': 'application/json' }),
      },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(REQUEST_MS),
    }).catch((cause: Error) => {
      throw new Error(`Could not reach the browser daemon at ${this.#daemon}: ${errorMessage(cause.cause ?? cause)}`)
    })
    const data = Buffer.from(await response.arrayBuffer())
    if (response.ok || (method === 'DELETE' && response.status === 404)) return data
    throw new Error(`The browser daemon answered ${method} ${path} with ${response.status}: ${data}`)
  }
}

/** Runs in the page: scrolls to the best visible match, and gives its centre. */
const LOCATE = `({ selector, text }) => {
  const tidy = (words) => words.replace(/\\s+/g, ' ').trim()
  const label = (element) => tidy(element.innerText || element.value || '')
  const all = [...document.querySelectorAll(selector || 'body *')].filter((it) => it.getClientRects().length > 0)
  const having = selector ? all : all.filter((it) => label(it).toLowerCase().includes(tidy(text).toLowerCase()))
  const exact = selector ? [] : having.filter((it) => label(it) === tidy(text))
  const innermost = (list) => list.find((it, index) => !it.contains(list[index + 1] ?? null))
  const control = exact.find((it) => it.matches('a, button, input, [role=button], [role=link]'))
  const element = selector ? all[0] : control ?? innermost(exact) ?? innermost(having)
  if (!element) return null
  element.scrollIntoView({ block: 'center', inline: 'center', behavior: 'instant' })
  const { x, y, width, height } = element.getClientRects()[0]
  return { x: x + width / 2, y: y + height / 2 }
}`
