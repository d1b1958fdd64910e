// MCP servers: attached, confined, checked, and their secrets kept.

import assert from 'node:assert/strict'
import { readdirSync, realpathSync } from 'node:fs'
import { test } from 'node:test'
import { call, httpMcpServer, loopFile, mcpServer, project, runStep } from '../kit/index.mjs'

const REGISTRY = '~/.loopdeloop/mcp.json'
const TOKEN = 'tok-0123456789'
const echo = (server) => call(`mcp__${server}__echo`, { text: 'hi' })

test('a registered server is attached, and only the tool that is listed runs', async (t) => {
  const { requests } = await runStep(
    t,
    { prompt: 'Do it', mcp: ['a'], tools: ['mcp__a__echo'] },
    {
      files: { [REGISTRY]: { mcpServers: { a: mcpServer({ TOKEN }) } } },
      replies: [echo('a'), call('mcp__a__token'), 'Done'],
    },
  )
  const [allowed, refused] = requests[2].toolResults
  assert.deepEqual([allowed.text, refused.isError], ['echo: hi', true])
})

test('a token is not in argv or the output, and its file is private and gone before any tool runs', async (t) => {
  const step = { prompt: 'Do it', mcp: { a: mcpServer({ TOKEN }) }, tools: ['mcp__a', 'Bash'] }
  const p = await project(t, {
    replies: [call('mcp__a__token'), call('Bash', { command: 'ls "$TMPDIR"/loop-sdk-worker-*; echo end' }), 'Done'],
    files: { 'a.loop': loopFile({ step }, { workdir: '.' }) },
  })
  const real = realpathSync(`${p.bin}/claude`)
  p.write('../bin/claude', `#!/bin/sh\necho "$@" > argv\nfor last; do :; done\nls -l "$last" > mode\nexec ${real} "$@"`)
  const { stdout, stderr } = await p.cli('run', 'a.loop', '--json')
  assert.deepEqual(
    p.requests[2].toolResults.map((result) => result.text),
    [`token: ${TOKEN}`, 'settings.json\nend'],
  )
  assert.match(p.read('mode'), /^-rw-------.*mcp\.json/)
  assert.ok(![p.read('argv'), stdout, stderr].join().includes(TOKEN))
  assert.deepEqual(
    readdirSync(p.tmp).filter((name) => name.startsWith('loop-sdk-worker')),
    [],
  )
})

test('a server that fails to start fails the step by name, before any request', async (t) => {
  const servers = {
    broken: { command: 'false' },
    absent: { command: 'no-such-program', args: [TOKEN] },
    odd: { type: 'pigeon', command: 'true' },
  }
  // One at a time, as the step fails at the first and does not wait for the others.
  for (const [name, server] of Object.entries(servers)) {
    const mcp = { good: mcpServer(), [name]: server }
    const { error, requests } = await runStep(t, { prompt: 'Do it', mcp }, { sandbox: true })
    assert.deepEqual(
      [...error.matchAll(/MCP server "(\w+)" failed/g)].map((match) => match[1]),
      [name],
    )
    assert.ok(!error.includes(TOKEN))
    assert.equal(requests.length, 0)
  }
})

test("a session's browser is attached and allowed", async (t) => {
  const url = await httpMcpServer(t)
  const p = await project(t, { replies: [echo('browser'), 'Done'] })
  await p.script(`
    import { claudeCli, Context, NullSession } from 'loop-sdk'
    class Browser extends NullSession { get mcpUrl() { return '${url}' } }
    await claudeCli(new Context({ session: new Browser('s') }), 'Click', { tools: ['Read'] })`)
  assert.equal(p.requests[1].toolResults[0].text, 'echo: hi')
})

test('an unknown name and a broken registry are errors that name the file', async (t) => {
  for (const [registry, expected] of [
    [{ b: mcpServer() }, /no server named "a" .*mcp\.json \(it has b\)/],
    [`{"a": ${TOKEN}}`, /mcp\.json is not valid JSON$/],
    ['[]', /mcp\.json must map names/],
    [{ a: {} }, /"a" in .*mcp\.json needs a "command"/],
  ]) {
    const { error } = await runStep(t, { prompt: 'Do it', mcp: ['a'] }, { files: { [REGISTRY]: registry } })
    assert.match(error, expected)
  }
})
