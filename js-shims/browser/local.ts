// Drives a browser on this machine with Playwright.

import type { Locator, Page } from 'playwright-core'
import type { Connection } from './connect.js'
import { type Driver, FIND_MS, notFound, type PlaywrightOptions, succeeded, type ToolResult } from './driver.js'
import { Lazy } from './lazy.js'
import type { ClickOptions, ScrollOptions } from './session.js'

/** What a session shares with its clones. */
interface Shared {
  readonly connection: Lazy<Connection>
  /** The sessions that have something open. */
  readonly users: Set<LocalDriver>
}

export function localDriver(options: PlaywrightOptions): Driver {
  return new LocalDriver({
    connection: new Lazy(async () => (await import('./connect.js')).connect(options)),
    users: new Set(),
  })
}

class LocalDriver implements Driver {
  mcpUrl: string | null = null
  readonly #shared: Shared
  readonly #tabs = new Lazy(async () => new (await import('./tabs.js')).Tabs(await this.#shared.connection.get()))
  readonly #tools = new Lazy(async () => (await import('./tools.js')).openTools(await this.#tabs.get()))
  readonly #endpoint = new Lazy(async () => (await import('./endpoint.js')).serve(() => this.#tools.get()))
  /** The session that was not cloned, which the browser lives and dies with. */
  readonly #owner: LocalDriver
  #destroyed = false

  constructor(shared: Shared, owner?: LocalDriver) {
    this.#shared = shared
    this.#owner = owner ?? this
  }

  ensure(): Promise<boolean> {
    this.#destroyed = false
    return this.#start()
  }

  /** A step that was cancelled may still be making calls, and must not start a browser that no one will end. */
  async #start(): Promise<boolean> {
    const { connection, users } = this.#shared
    if (this.#destroyed || this.#owner.#destroyed) throw new Error('The browser session has been destroyed')
    users.add(this)
    const fresh = !this.#tabs.started
    const tabs = await this.#tabs.get()
    if (!tabs.connection.context.isClosed()) {
      await tabs.current()
      return fresh
    }
    // The browser crashed, or someone quit it.
    await Promise.all([...[...users].map((user) => user.#closeTabs()), connection.close()])
    return this.#start()
  }

  async prepareMcp(): Promise<void> {
    await this.#start()
    const [{ url }] = await Promise.all([this.#endpoint.get(), this.#tools.get()])
    this.mcpUrl = url
  }

  async navigate(url: string): Promise<void> {
    await (await this.#page()).goto(url)
  }

  async click(options: ClickOptions): Promise<void> {
    const { selector, text, x = 0, y = 0, button } = options
    const page = await this.#page()
    if (!selector && !text) return page.mouse.click(x, y, { button })
    await (await find(page, options)).click({ button, timeout: FIND_MS })
  }

  async type(text: string): Promise<void> {
    await (await this.#page()).keyboard.type(text)
  }

  async key(key: string): Promise<void> {
    await (await this.#page()).keyboard.press(key)
  }

  async scroll({ x, y, deltaX = 0, deltaY = 0 }: ScrollOptions): Promise<void> {
    const page = await this.#page()
    if (x !== undefined || y !== undefined) await page.mouse.move(x ?? 0, y ?? 0)
    await page.mouse.wheel(deltaX, deltaY)
    // The page moves only when it next draws.
    await page.evaluate('new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))')
  }

  async screenshot(): Promise<Buffer> {
    // In CSS pixels, so that a point in the picture is a point to click.
    return (await this.#page()).screenshot({ type: 'jpeg', scale: 'css' })
  }

  async evaluate(source: string): Promise<unknown> {
    return (await this.#page()).evaluate(`(${source})()`)
  }

  async mcp(tool: string, args: Record<string, unknown>): Promise<ToolResult> {
    await this.#start()
    return succeeded(tool, await (await this.#tools.get()).call(tool, args))
  }

  lane(): Driver {
    return new LocalDriver(this.#shared, this.#owner)
  }

  async destroy(): Promise<void> {
    const { connection, users } = this.#shared
    const owns = this.#owner === this
    await Promise.all((owns ? [...users, this] : [this]).map((user) => user.#leave()))
    if (owns) await connection.close()
  }

  async #leave(): Promise<void> {
    this.#destroyed = true
    this.mcpUrl = null
    await Promise.all([this.#endpoint.close(), this.#closeTabs()])
    this.#shared.users.delete(this)
  }

  async #closeTabs(): Promise<void> {
    await Promise.all([this.#tools.close(), this.#tabs.close()])
  }

  async #page(): Promise<Page> {
    await this.#start()
    return (await this.#tabs.get()).ready()
  }
}

/** The first visible match. For a text, a button or link with just that name wins over a heading or a longer text. */
async function find(page: Page, options: ClickOptions): Promise<Locator> {
  const { selector, text = '' } = options
  const ways = selector
    ? [page.locator(selector)]
    : [
        page.getByRole('button', { name: text, exact: true }),
        page.getByRole('link', { name: text, exact: true }),
        page.getByText(text, { exact: true }),
        page.getByText(text),
      ]
  const visible = ways.map((way) => way.filter({ visible: true }))
  const any = visible.reduce((all, way) => all.or(way)).first()
  await any.waitFor({ timeout: FIND_MS }).catch((error: Error) => {
    throw error.name === 'TimeoutError' ? notFound(options) : error
  })
  for (const way of visible) if ((await way.count()) > 0) return way.first()
  return any
}
