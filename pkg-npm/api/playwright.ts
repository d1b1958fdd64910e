import { DaemonDriver } from '../../js-shims/browser/daemon.js'
import type { Driver, PlaywrightOptions, ToolResult } from '../../js-shims/browser/driver.js'
import { localDriver } from '../../js-shims/browser/local.js'
import { type ClickOptions, type ScrollOptions, Session } from '../../js-shims/browser/session.js'

export type { PlaywrightOptions, ToolResult }

const MODES = ['launch', 'cdp', 'extension']

/** A real browser. Nothing is loaded or started until a method needs it, and `destroy()` ends what was. */
export class PlaywrightSession extends Session {
  #driver: Driver

  constructor(id: string, options: PlaywrightOptions = {}) {
    super(id)
    const { daemon, profile } = options
    const mode = options.mode ?? 'launch'
    if (!MODES.includes(mode)) throw new Error(`The browser mode must be one of ${MODES.join(', ')}, not "${mode}"`)
    if (profile && !/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_ .@+-]*$/u.test(profile)) {
      throw new Error(`A browser profile is a name such as "work", not ${JSON.stringify(profile)}`)
    }
    if (profile && mode !== 'launch') {
      throw new Error(`The browser profile "${profile}" is for a launched browser; the mode ${mode} attaches to yours`)
    }
    this.#driver = daemon ? new DaemonDriver(daemon, id) : localDriver({ ...options, mode })
  }

  /** Starts the session unless it is running. True if it did. */
  async ensure(): Promise<boolean> {
    return this.#driver.ensure()
  }

  async recreate(): Promise<void> {
    await this.destroy()
    await this.ensure()
  }

  override async navigate(url: string): Promise<void> {
    await this.#driver.navigate(url)
  }

  override async click(options: ClickOptions = {}): Promise<void> {
    const { selector, text, x, y } = options
    if (!selector && !text && !(Number.isFinite(x) && Number.isFinite(y))) {
      throw new Error('click needs a selector, a text, or both x and y')
    }
    await this.#driver.click(options)
  }

  /** Types into the element that has the focus. */
  override async type(text: string): Promise<void> {
    await this.#driver.type(text)
  }

  override async key(key: string): Promise<void> {
    await this.#driver.key(key)
  }

  override async scroll(options: ScrollOptions = {}): Promise<void> {
    await this.#driver.scroll(options)
  }

  override async screenshot(): Promise<Buffer> {
    return this.#driver.screenshot()
  }

  /** Runs a function in the page and gives its result. A string is the source of a function, or an expression. */
  async evaluate<T = unknown>(fn: string | (() => T | Promise<T>)): Promise<T> {
    const source = `() => ((it) => (typeof it === 'function' ? it() : it))((${fn}\n))`
    return this.#driver.evaluate(source) as Promise<T>
  }

  override currentUrl(): Promise<string> {
    return this.evaluate('location.href')
  }

  /** Calls a tool of Playwright MCP, and throws if it fails. */
  async mcp(tool: string, args: Record<string, unknown> = {}): Promise<ToolResult> {
    return this.#driver.mcp(tool, args)
  }

  override async prepareMcp(): Promise<void> {
    await this.#driver.prepareMcp()
  }

  /** With no daemon, null until `prepareMcp()` has run. */
  override get mcpUrl(): string | null {
    return this.#driver.mcpUrl
  }

  /** A session with a tab of its own in the same browser, so with the same logins. */
  override clone(laneId: string): PlaywrightSession {
    const clone = new PlaywrightSession(`${this.id}-${laneId}`)
    clone.#driver = this.#driver.lane(clone.id)
    return clone
  }

  /** Ends the session and its clones. After that, only `ensure()` starts it again. */
  override async destroy(): Promise<void> {
    await this.#driver.destroy()
  }
}
