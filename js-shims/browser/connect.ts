// Starts a browser, or attaches to one.

import { mkdirSync, mkdtempSync, readlinkSync, rmSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import type { BrowserContext, BrowserType, ConnectOverCDPOptions } from 'playwright-core'
import { atExit } from '../util/at-exit.js'
import { errorMessage } from '../util/values.js'
import type { PlaywrightOptions } from './driver.js'
import { requireBrowser } from './find.js'

export interface Connection {
  readonly context: BrowserContext
  /** Holds downloads and the tools' files, and is removed with the connection. */
  readonly directory: string
  /** Where the browser takes commands, if it is not ours. */
  readonly endpoint?: string
  /** Ends a browser that we launched, and lets go of any other. */
  close(): Promise<void>
}

type Opened = Omit<Connection, 'directory'> & { kill?(): void }

export async function connect(options: PlaywrightOptions): Promise<Connection> {
  const { chromium } = await import('playwright-core')
  const directory = mkdtempSync(join(tmpdir(), 'loop-browser-'))
  let opened: Opened | undefined
  const remove = (): void => rmSync(directory, { recursive: true, force: true, maxRetries: 5 })
  const callOff = atExit(() => {
    opened?.kill?.()
    remove()
  })
  const close = async (): Promise<void> => {
    await opened?.close()
    callOff()
    remove()
  }
  try {
    opened = await (options.mode === 'launch' ? launch : attach)(chromium, options, directory)
    return { ...opened, directory, close }
  } catch (error) {
    await close()
    throw error
  }
}

/** Ends a browser at once, and removes the socket that it would have removed itself. */
function kill(pid: number | undefined, data: string): void {
  const steps = [
    // It leads a process group, unless a script started it or there are no groups.
    () => pid && process.kill(-pid, 'SIGKILL'),
    () => pid && process.kill(pid, 'SIGKILL'),
    () => {
      const sockets = dirname(readlinkSync(join(data, 'SingletonSocket')))
      if (/\.(?:Chromium|Chrome)\.\w{6}$/.test(sockets)) rmSync(sockets, { recursive: true })
    },
  ]
  for (const step of steps) {
    try {
      step()
    } catch {}
  }
}

async function launch(chromium: BrowserType, options: PlaywrightOptions, directory: string): Promise<Opened> {
  const executablePath = requireBrowser(options.executablePath)
  const { profile, headed } = options
  const data = profile ? join(homedir(), '.loopdeloop/profiles', profile) : join(directory, 'profile')
  mkdirSync(data, { recursive: true, mode: 0o700 })
  const context = await chromium
    .launchPersistentContext(data, {
      executablePath,
      headless: !headed,
      artifactsDir: join(directory, 'artifacts'),
      // Chromium refuses to start as root with its sandbox on.
      chromiumSandbox: process.getuid?.() !== 0,
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
    })
    .catch(explain(`Could not start ${executablePath}${profile ? ` with the profile "${profile}"` : ''}`))
  try {
    const cdp = await context.browser()?.newBrowserCDPSession()
    const processes = (await cdp?.send('SystemInfo.getProcessInfo'))?.processInfo
    const pid = processes?.find(({ type }) => type === 'browser')?.id
    return { context, kill: () => context.isClosed() || kill(pid, data), close: () => context.close() }
  } catch (error) {
    await context.close()
    throw error
  }
}

async function attach(chromium: BrowserType, options: PlaywrightOptions, directory: string): Promise<Opened> {
  const { endpoint, headers, failure } = options.mode === 'cdp' ? overCdp(options) : overExtension(options)
  const browser = await chromium
    .connectOverCDP(endpoint, { headers, noDefaults: true, artifactsDir: join(directory, 'artifacts') })
    .catch(explain(failure))
  const context = browser.contexts()[0] ?? (await browser.newContext())
  // With no listener, Playwright would dismiss the dialogs in the user's own tabs.
  context.on('dialog', () => {})
  return { context, endpoint, close: () => browser.close() }
}

interface Route extends Pick<ConnectOverCDPOptions, 'headers'> {
  endpoint: string
  failure: string
}

function overCdp({ cdpUrl }: PlaywrightOptions): Route {
  const endpoint = cdpUrl || 'http://localhost:9222'
  return { endpoint, failure: `Could not attach to ${endpoint} (Chrome must run with --remote-debugging-port)` }
}

function overExtension({ executablePath }: PlaywrightOptions): Route {
  const url = new URL('extension://chrome')
  if (executablePath || process.env.LOOP_SDK_BROWSER) {
    url.searchParams.set('executablePath', requireBrowser(executablePath))
  }
  const token = process.env.PLAYWRIGHT_MCP_EXTENSION_TOKEN
  return {
    endpoint: url.href,
    headers: {
      'x-playwright-extension-client-name': 'loop-sdk',
      ...(token && { 'x-playwright-extension-token': token }),
    },
    failure: "Could not attach through Playwright's extension",
  }
}

function explain(what: string): (cause: unknown) => never {
  return (cause) => {
    const [reason] = errorMessage(cause).split('\nCall log:')
    throw new Error(`${what}: ${reason?.replace(/^browserType\.\w+: /, '').trim()}`, { cause })
  }
}
