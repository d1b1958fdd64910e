// A small web site, and a Chromium that stands for the one a user has open.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { findBrowser } from '../../pkg-npm/dist/index.js'
import { until } from './index.mjs'

const PAGE = `<!doctype html><title>Shop</title><body style="margin: 0; height: 3000px">
<button style="width: 100px; height: 50px" onmousedown="did.push('corner ' + event.button)">Corner</button>
<h1>Buy</h1><p>Buy now or never</p><button hidden>Buy</button>
<button id="buy" onclick="did.push('buy')">Buy</button>
<button onclick="did.push('odd')">It's "odd" >> \\ \${1}</button>
<button id="ask" onclick="did.push(confirm('Sure?'))">Ask</button>
<a id="more" href="/more" target="_blank">More</a>
<input id="name" onkeydown="event.key === 'Enter' && did.push(value)"><input id="file" type="file">
<script>var did = []</script>`

/** Serves `handler` on loopback until the test ends, and resolves to its URL. */
export async function listen(t, handler) {
  const server = createServer(handler).listen(0, '127.0.0.1')
  await once(server, 'listening')
  t.after(() => server.close().closeAllConnections())
  return `http://127.0.0.1:${server.address().port}`
}

/** The same page at every path. Its `did` lists what was done to it. */
export const site = (t) =>
  listen(t, (_, response) => response.writeHead(200, { 'content-type': 'text/html' }).end(PAGE))

/** Starts Chromium with one tab at `url`. `tabs()` gives the URLs of all its tabs. */
export async function usersBrowser(t, url) {
  const data = mkdtempSync(join(tmpdir(), 'loop-test-'))
  const flags = ['--headless', '--no-first-run', '--disable-background-networking', '--disable-component-update']
  if (process.getuid?.() === 0) flags.push('--no-sandbox')
  const child = spawn(findBrowser(), [...flags, '--remote-debugging-port=0', `--user-data-dir=${data}`, url], {
    // Its helpers hold these pipes, so `close` waits for them too.
    stdio: 'pipe',
  })
  for (const output of [child.stdout, child.stderr]) output.resume()
  const exited = once(child, 'close')
  t.after(async () => {
    child.kill()
    await exited
    rmSync(data, { recursive: true, force: true, maxRetries: 10 })
  })
  const port = await until(() => {
    try {
      return Number.parseInt(readFileSync(join(data, 'DevToolsActivePort'), 'utf8'), 10)
    } catch {
      return false
    }
  })
  const cdpUrl = `http://127.0.0.1:${port}`
  const tabs = async () =>
    (await (await fetch(`${cdpUrl}/json/list`)).json()).filter(({ type }) => type === 'page').map((tab) => tab.url)
  await until(async () => (await tabs()).includes(url))
  return { cdpUrl, tabs }
}

/** Calls a tool at a session's endpoint, as a worker would. */
export async function tool(session, name, args = {}) {
  await session.prepareMcp()
  const response = await fetch(session.mcpUrl, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } }),
  })
  const { content, isError = false } = (await response.json()).result
  return { text: content[0].text, isError }
}
