// Browser loops from the CLI, on real Chromium and the real `claude`.

import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { test } from 'node:test'
import { call, loopFile, project } from '../kit/index.mjs'

const PAGE =
  '<form action="/found"><input name="q"></form><a href="/clicked">Go on</a><div style="height: 5000px"></div>'

async function site(t) {
  const visits = []
  const server = createServer(({ url, headers }, response) => {
    if (url !== '/favicon.ico') visits.push(url + (headers.cookie && url === '/who' ? ` ${headers.cookie}` : ''))
    const cookie = url === '/login' ? { 'set-cookie': 'user=ada; Max-Age=3600' } : {}
    response.writeHead(200, { 'content-type': 'text/html', ...cookie }).end(PAGE)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close().closeAllConnections())
  return { url: `http://127.0.0.1:${server.address().port}`, visits }
}

const browsing = (steps, meta) => ({ 'a.loop': loopFile(steps, { session: 'browser', ...meta }) })

test('the six actions drive a page, and a worker goes on from there', async (t) => {
  const { url, visits } = await site(t)
  const steps = {
    open: { action: 'navigate', url: `${url}/start` },
    focus: { action: 'click', selector: 'input' },
    ask: { action: 'type', text: '{{q}}' },
    submit: { action: 'key', key: 'Enter' },
    settle: { action: 'wait', ms: 500 },
    down: { action: 'scroll' },
    look: { action: 'screenshot' },
    see: { action: 'claudeCli', prompt: 'Look', tools: ['Read'], screenshot: true },
  }
  const replies = [call('mcp__browser__browser_snapshot'), ({ toolResults }) => toolResults[0].text]
  const p = await project(t, { replies, files: browsing(steps) })
  const { json } = await p.cli('run', 'a.loop', '--json', '--var', 'q=a&b')
  assert.deepEqual([json.error, visits, json.outputs.open], [undefined, ['/start', '/found?q=a%26b'], `${url}/start`])
  assert.match(json.outputs.look, /^\[binary \d{4,} bytes\]$/)
  assert.deepEqual([json.outputs.see.includes('/found?q=a%26b'), p.requests[0].images.length], [true, 1])
})

test('a resume takes a new browser back to the page, and repeats no click', async (t) => {
  const { url, visits } = await site(t)
  const steps = {
    open: { action: 'navigate', url: `${url}/start` },
    gate: { action: 'approve', message: 'Click?' },
    go: { action: 'click', text: 'Go on' },
  }
  const p = await project(t, { files: browsing(steps) })
  assert.deepEqual(
    [(await p.cli('run', 'a.loop')).code, (await p.cli('approve')).code, (await p.cli('resume')).code],
    [3, 0, 0],
  )
  assert.deepEqual(visits, ['/start', '/start', '/clicked'])
})

test('a profile from a var keeps its cookies, and concurrent items share them', async (t) => {
  const { url, visits } = await site(t)
  const each = {
    action: 'each',
    items: [1, 2],
    concurrency: 2,
    steps: [{ name: 'open', action: 'navigate', url: `${url}/{{page}}` }],
  }
  const p = await project(t, {
    files: browsing({ each }, { browserProfile: '{{who}}', vars: { who: 'ada', page: 'who' } }),
  })
  for (const args of [['--var', 'page=login'], [], ['--var', 'who=bob']])
    assert.equal((await p.cli('run', 'a.loop', ...args)).code, 0)
  assert.deepEqual(visits.slice(2), ['/who user=ada', '/who user=ada', '/who', '/who'])
})
