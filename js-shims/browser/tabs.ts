import { EventEmitter } from 'node:events'
import type { BrowserContext, Dialog, Page } from 'playwright-core'
import type { Connection } from './connect.js'

/** The tabs that one session opened, with their pop-ups. It neither sees nor closes any other tab of the browser. */
export class Tabs {
  readonly connection: Connection
  readonly pages: Page[] = []
  readonly #events = new EventEmitter()
  #current: Page | undefined
  #opening: Promise<Page> | undefined
  #toolCalls = 0
  #dialog: Dialog | undefined

  constructor(connection: Connection) {
    this.connection = connection
  }

  async current(): Promise<Page> {
    if (this.#current) return this.#current
    this.#opening ??= this.#open().finally(() => {
      this.#opening = undefined
    })
    return this.#opening
  }

  /** The current tab, free of any dialog that a worker left open. */
  async ready(): Promise<Page> {
    await this.#dismiss()
    return this.current()
  }

  select(index: number): void {
    this.#current = this.pages[index] ?? this.#current
  }

  /** A dialog that opens during a tool call is left for the tools to answer. */
  async lend<T>(call: () => Promise<T>): Promise<T> {
    this.#toolCalls++
    try {
      return await call()
    } finally {
      this.#toolCalls--
    }
  }

  /** These tabs as a browser context, for Playwright's tools. They take the first tab to be the current one. */
  view(): BrowserContext {
    if (this.#current) this.pages.unshift(...this.pages.splice(this.pages.indexOf(this.#current), 1))
    const { context } = this.connection
    const listen = (method: 'on' | 'removeListener') => (event: string, listener: () => void) =>
      (event === 'page' ? this.#events : (context as unknown as EventEmitter))[method](event, listener)
    const own: Record<PropertyKey, unknown> = {
      pages: () => [...this.pages],
      newPage: () => this.#open(),
      browser: () => null,
      on: listen('on'),
      removeListener: listen('removeListener'),
    }
    return new Proxy(context, {
      get(target, name) {
        const value = Object.hasOwn(own, name) ? own[name] : Reflect.get(target, name)
        return typeof value === 'function' ? value.bind(target) : value
      },
    })
  }

  async close(): Promise<void> {
    await this.#opening?.catch(() => {})
    await Promise.allSettled(this.pages.map((page) => page.close()))
  }

  async #open(): Promise<Page> {
    const { context, endpoint } = this.connection
    const page = await context.newPage()
    this.#adopt(page)
    this.#current = page
    if (endpoint) {
      // A tab in the background draws no frames, and a click waits for one. Playwright does this for a browser it starts.
      const cdp = await context.newCDPSession(page).catch(() => undefined)
      await cdp?.send('Emulation.setFocusEmulationEnabled', { enabled: true })
    }
    return page
  }

  #adopt(page: Page): void {
    this.pages.push(page)
    page.on('popup', (popup) => this.#adopt(popup))
    page.on('crash', () => page.close().catch(() => {}))
    page.on('dialog', (dialog) => {
      this.#dialog = dialog
      if (this.#toolCalls === 0) void this.#dismiss()
    })
    page.on('close', () => {
      const index = this.pages.indexOf(page)
      this.pages.splice(index, 1)
      if (this.#current === page) this.#current = this.pages[index] ?? this.pages.at(-1)
    })
    this.#events.emit('page', page)
  }

  /** It may have been answered already. */
  async #dismiss(): Promise<void> {
    const dialog = this.#dialog
    this.#dialog = undefined
    await (dialog?.type() === 'beforeunload' ? dialog.accept() : dialog?.dismiss())?.catch(() => {})
  }
}
