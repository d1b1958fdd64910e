// A variable in an MCP definition means the same to every worker, and its value stays out of argv.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { agentProject } from '../kit/agent.mjs'
import { call, httpMcpServer, mcpServer } from '../kit/index.mjs'

const variable = (name) => `\${${name}}`
/** It would change if it were expanded again. */
const TOKEN = `tok-0123456789-${variable('HOME')}`
const replies = ({ toolResults }) => (toolResults.length > 0 ? 'Done' : call('mcp__a__token'))

async function setUp(t) {
  const p = await agentProject(t, { replies, env: { MY_TOKEN: TOKEN, LOOP_SDK_TOKEN: 'of-the-server' } })
  p.write('~/argv', '')
  const note = `#!/bin/sh\necho "$@" >> ${p.path('~/argv')}\n`
  p.write('../bin/codex', p.read('../bin/codex').replace('#!/bin/sh\n', note))
  return { ...p, result: () => p.requests.at(-1).toolResults[0].text }
}

const WORKERS = {
  claudeCli: { action: 'claudeCli' },
  codexCli: { action: 'codexCli', model: 'plain-model' },
  'an agent on claude-code': { model: 'sonnet' },
  'an agent on codex': { model: 'codex:plain-model' },
  'an agent on an API': { model: 'anthropic:claude-sonnet-5' },
}

for (const [name, worker] of Object.entries(WORKERS)) {
  test(`${name} gets the values, expanded once, and an unset variable costs nothing`, async (t) => {
    const p = await setUp(t)
    const step = (a) => p.step({ ...worker, mcp: { a }, tools: ['mcp__a'] })
    await step({ ...mcpServer({ TOKEN: `${variable('MY_TOKEN')} $HOME` }), command: variable('UNSET:-node') })
    assert.ok(p.result().includes(`token: ${TOKEN} $HOME`), p.result())

    p.env.MY_URL = await httpMcpServer(t)
    await step({ url: variable('MY_URL'), headers: { Authorization: `Bearer ${variable('MY_TOKEN')}` } })
    assert.ok(p.result().includes(`token: Bearer ${TOKEN}`), p.result())
    assert.doesNotMatch(p.read('~/argv'), /tok-0123/)

    const { error } = await step(mcpServer({ TOKEN: variable('LOOP_SDK_TOKEN') }))
    assert.match(error, /MCP server "a" needs the variable LOOP_SDK_TOKEN for its env, but it is not set/)
    assert.equal(p.requests.length, 4)
  })
}

test("an argument may name a variable of the server's own, which is left for it to expand", async (t) => {
  const p = await setUp(t)
  const script = `TOKEN=${variable('OWN')} exec node ${mcpServer().args[0]}`
  const a = { command: 'sh', args: ['-c', script], env: { OWN: variable('MY_TOKEN') } }
  await p.step({ action: 'claudeCli', mcp: { a }, tools: ['mcp__a'] })
  assert.equal(p.result(), `token: ${TOKEN}`)
})

test('query() expands its own secrets, and a registered provider gets expanded servers', async (t) => {
  const p = await setUp(t)
  const mcpServers = { a: mcpServer({ TOKEN: variable('GIVEN') }) }
  const options = { mcpServers, secrets: { GIVEN: 'of-the-caller' }, allowedTools: ['mcp__a'] }
  await p.script(`import { query } from 'loop-sdk/query'
    for await (const _ of query({ prompt: 'Go', options: ${JSON.stringify(options)} }));`)
  assert.equal(p.result(), 'token: of-the-caller')

  await p.step({ model: 'own:x', mcp: { a: mcpServer({ TOKEN: variable('MY_TOKEN') }) } })
  await p.script(`import { writeFileSync } from 'node:fs'
    import { registerProvider, runFile } from 'loop-sdk'
    registerProvider('own', (_, { mcpServers }) => writeFileSync('given', mcpServers.a.env.TOKEN))
    await runFile('test.loop')`)
  assert.equal(p.read('given'), TOKEN)
})

test("the servers in the codex provider's settings stay out of argv, and keep their options", async (t) => {
  const [p, url, token] = [await setUp(t), await httpMcpServer(t), 'tok-0123456789']
  for (const [server, expected] of [
    [{ transport: 'stdio', ...mcpServer({ TOKEN: token }) }, token],
    [{ transport: 'http', url, bearerToken: token }, `Bearer ${token}`],
    [{ transport: 'http', url, httpHeaders: { Authorization: token } }, token],
    [{ transport: 'http', url, bearerTokenEnvVar: 'MY_TOKEN' }, `Bearer ${TOKEN}`],
    [{ transport: 'http', url, envHttpHeaders: { Authorization: 'MY_TOKEN' } }, TOKEN],
  ]) {
    p.requests.length = 0
    const off = { transport: 'stdio', command: 'false', enabled: false }
    const modelSettings = { mcpServers: { a: { ...server, disabledTools: ['echo'] }, off } }
    await p.script(`import { agent, Context } from 'loop-sdk'
      await agent(new Context({}), 'Go', ${JSON.stringify({ model: 'codex:plain-model', modelSettings })})`)
    assert.ok(p.result().includes(`token: ${expected}`), p.result())
    assert.equal(p.requests[0].tools.includes('mcp__a__echo'), false)
  }
  assert.doesNotMatch(p.read('~/argv'), /tok-0123/)
})
