// `agent` steps and `agent()`: the registry, the optional packages, and models behind an API.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { agentProject } from '../kit/agent.mjs'
import { call, hang, httpError, httpMcpServer, isRunning, loopFile, mcpServer, until } from '../kit/index.mjs'

const TOKEN = 'tok-0123456789'
const LOCAL = 'ollama:llama3.2:1b'
const echo = (server) => call(`mcp__${server}__echo`, { text: 'hi' })

/** The start of a program, with `mock(doGenerate)` for a model and `says(text)` for its reply. */
const PRELUDE = `
  import * as sdk from 'loop-sdk'
  import { agent } from 'loop-sdk/agent'
  const says = (text, more) => ({
    content: [{ type: 'text', text }],
    finishReason: { unified: 'stop' },
    usage: { inputTokens: { total: 7 }, outputTokens: { total: 3 } },
    warnings: [],
    ...more,
  })
  const mock = (doGenerate) => ({ specificationVersion: 'v3', provider: 'p', modelId: 'm', supportedUrls: {}, doGenerate })
  const print = (value) => console.log(JSON.stringify(value))
  const message = (error) => error.message
`

for (const model of ['anthropic:claude-opus-4-8', 'openai:gpt-5', LOCAL, 'openai-compatible:qwen']) {
  test(`${model} gets the prompt, the system text and only the allowed tools`, async (t) => {
    const p = await agentProject(t, { replies: [echo('a'), call('mcp__a__token'), 'Done\nRESULT: failed'] })
    const mcp = { a: mcpServer({ TOKEN }), b: { url: await httpMcpServer(t) } }
    const { output, error, json } = await p.step({ model, system: 'Be brief', mcp, tools: ['mcp__a__echo', 'mcp__b'] })
    assert.deepEqual([error, output], [undefined, 'Done\nRESULT: failed'])
    const [first, second] = p.requests
    assert.deepEqual([first.model, first.prompt, first.system], [model.replace(/^.*?:/, ''), 'Go', 'Be brief'])
    assert.deepEqual(first.tools, ['mcp__a__echo', 'mcp__b__echo', 'mcp__b__token'])
    assert.match(second.toolResults[0].text, /echo: hi/)
    assert.ok(!p.requests[2].raw.includes(TOKEN))
    assert.deepEqual([json.usage.inputTokens, json.usage.outputTokens], [300, 30])
  })
}

test('an empty allowlist offers no tools', async (t) => {
  const p = await agentProject(t, { replies: ['Done'] })
  await p.step({ model: LOCAL, mcp: { a: mcpServer() }, tools: [] })
  assert.deepEqual(p.requests[0].tools, [])
})

test('a name that an API would refuse is mended, and a rule for it still applies', async (t) => {
  const p = await agentProject(t, { replies: ['Done'] })
  await p.step({ model: LOCAL, mcp: { 'a.b': mcpServer() }, tools: ['mcp__a.b__echo'] })
  assert.deepEqual(p.requests[0].tools, ['mcp__a_b__echo'])
})

test('an unfinished reply is a failure, and is still charged', async (t) => {
  for (const [replies, expected, tokens] of [
    [echo('a'), /step limit \(maxSteps: 2\)/, 200],
    [{ ...echo('a'), finish: 'stop' }, /step limit/, 200],
    [{ text: 'Half', finish: 'length' }, /before it had finished \(length\)/, 100],
    [{ text: '', finish: 'content_filter' }, /\(content-filter\)/, 100],
    [[echo('a'), httpError(400, 'no such model')], /no such model/, 100],
  ]) {
    const p = await agentProject(t, { replies })
    const { code, error, json } = await p.step({ model: LOCAL, maxSteps: 2, mcp: { a: mcpServer() } })
    assert.match(error, expected)
    assert.deepEqual([code > 0, json.usage.inputTokens], [true, tokens])
  }
})

/** An MCP server that notes its pid, and that of a child which it leaves behind. */
const untidy = {
  command: 'sh',
  args: ['-c', 'sleep 120 >/dev/null 2>&1 & echo $! $$ > pids; exec "$@"', 'sh', process.execPath, ...mcpServer().args],
}
const survivors = (p) => p.read('pids').trim().split(' ').filter(isRunning)

test('a broken server fails the step by name before any request, and the others are closed', async (t) => {
  const p = await agentProject(t)
  const mcp = {
    good: untidy,
    broken: { command: 'sh', args: ['-c', 'echo "bad key $KEY" >&2'], env: { KEY: TOKEN } },
    absent: { command: 'no-such-program' },
    lost: { url: `${p.env.OLLAMA_BASE_URL}/${TOKEN}` },
    odd: { type: 'pigeon', command: 'true' },
  }
  const { error } = await p.step({ model: LOCAL, mcp, workdir: '.' })
  assert.deepEqual(
    [...error.matchAll(/MCP server "(\w+)" failed/g)].map((match) => match[1]),
    ['broken', 'absent', 'lost', 'odd'],
  )
  assert.match(error, /bad key …/)
  assert.deepEqual([error.includes(TOKEN), p.requests.length, survivors(p)], [false, 0, []])
})

test('a cancel ends the call and the servers', async (t) => {
  const step = { action: 'agent', prompt: 'Go', model: LOCAL, mcp: { a: untidy }, workdir: '.' }
  const p = await agentProject(t, { replies: [echo('a'), hang], files: { 'a.loop': loopFile({ step }) } })
  const run = p.cli('run', 'a.loop', '--json')
  await until(() => p.requests.length === 2)
  run.child.kill('SIGINT')
  const { json } = await run
  assert.deepEqual([json.status, json.usage.inputTokens, survivors(p)], ['cancelled', 100, []])
})

test('the time limit ends a call that hangs', async (t) => {
  const p = await agentProject(t, { replies: hang })
  const { json } = await p.script(`${PRELUDE}
    print(await agent(new sdk.Context({}), 'Go', { model: '${LOCAL}', timeout: 1000 }).catch(message))`)
  assert.equal(json, 'the agent timed out after 1 s')
})

test("agent() gets the session's browser and screenshot, and reports what it does", async (t) => {
  const p = await agentProject(t, { replies: [{ text: 'Looking', ...echo('browser') }, 'Done'] })
  const { json } = await p.script(`${PRELUDE}
    class Browser extends sdk.NullSession {
      get mcpUrl() { return '${await httpMcpServer(t)}' }
      async screenshot() { return Buffer.from('jpeg') }
    }
    const events = []
    let result
    await new sdk.Loop('a')
      .on('agent', ({ kind, text, tool, detail }) => events.push([kind, text ?? tool ?? detail]))
      .step('s', async (ctx) => { result = await agent(ctx, 'Click', { model: '${LOCAL}', screenshot: true }) })
      .run({ session: new Browser('s'), quiet: true })
    print({ events, result: [result.ok, result.text, result.usage.totalTokens, result.steps.length] })`)
  assert.deepEqual(json.result, [true, 'Done', 220, 2])
  assert.deepEqual(json.events, [
    ['init', 'llama3.2:1b'],
    ['text', 'Looking'],
    ['tool_use', 'mcp__browser__echo'],
    ['tool_result', 'echo: hi'],
    ['text', 'Done'],
  ])
  assert.deepEqual(p.requests[0].images.map(String), ['jpeg'])
})

test('a registered provider gets the settings as written, and no server is started for it', async (t) => {
  const mcp = { a: { command: 'touch', args: ['started'] } }
  const step = { action: 'agent', prompt: 'Go', model: 'sonnet', workdir: '.' }
  const steps = { free: { ...step, mcp }, confined: { ...step, tools: ['Read', 'Bash(npm test:*)'] } }
  const p = await agentProject(t, { files: { 'a.loop': loopFile(steps) } })
  const { json } = await p.script(`${PRELUDE}
    const seen = []
    sdk.registerProvider('claude-code', (id, settings) => {
      seen.push([id, settings])
      return mock(async () => says('Done', { providerMetadata: { p: { costUsd: 0.25 } } }))
    })
    const { usage } = await sdk.runFile('a.loop', null, { quiet: true })
    await agent(new sdk.Context({}), 'Go', { model: 'opus', modelSettings: { effort: 'low' } })
    print({ seen, cost: usage.costUsd })`)
  assert.deepEqual(json.seen, [
    ['sonnet', { mcpServers: mcp, permissionMode: 'bypassPermissions' }],
    ['sonnet', { permissionMode: 'default', allowedTools: ['Read', 'Bash(npm test:*)'] }],
    ['opus', { effort: 'low' }],
  ])
  assert.deepEqual([json.cost, p.exists('started')], [0.5, false])
})

test("agent() takes a model object, throws the provider's own error, and needs no help to cancel", async (t) => {
  const p = await agentProject(t)
  const { json } = await p.script(`${PRELUDE}
    const controller = new AbortController()
    const ask = (doGenerate) => agent(new sdk.Context({ signal: controller.signal }), 'Go', { model: mock(doGenerate) })
    const own = new RangeError('mine')
    print([
      (await ask(async () => says('Done'))).text,
      await ask(async () => { throw own }).catch((error) => error === own),
      await ask(async () => says('', { finishReason: { unified: 'error' } })).catch(message),
      await ask(() => new Promise(() => controller.abort())).catch(() => 'cancelled'),
    ])`)
  assert.deepEqual(json, ['Done', true, 'the agent stopped before it had finished (error)', 'cancelled'])
})

test('resolveModel makes the built-in models, and explains a bad name or an old model', async (t) => {
  const p = await agentProject(t)
  delete p.env.OPENAI_COMPATIBLE_BASE_URL
  const { json } = await p.script(`${PRELUDE}
    const resolve = (...args) => sdk.resolveModel(...args).then((it) => it.provider + ' ' + it.modelId, message)
    print(await Promise.all([
      ...['sonnet', 'claude:opus', 'codex:gpt-5.2-codex'].map((name) => resolve(name)),
      resolve('gpt-5', { defaultProvider: 'openai' }),
      ...['nope:x', 'openai:', 'openai-compatible:x', { specificationVersion: 'v2' }].map((name) => resolve(name)),
    ]))`)
  const made = ['claude-code sonnet', 'claude-code opus', 'codex-cli gpt-5.2-codex', 'openai.responses gpt-5']
  assert.deepEqual(json.slice(0, 4), made)
  assert.match(json[4], /Unknown model provider "nope".*Known providers: claude-code, /)
  assert.match(json[5], /not the name of a model/)
  assert.match(json[6], /needs OPENAI_COMPATIBLE_BASE_URL/)
  assert.match(json[7], /AI SDK model spec "v2".*loop-sdk uses AI SDK 6/)
})

test('a package that is missing, or of another major version, is named with what to install', async (t) => {
  const provider = '@ai-sdk/openai-compatible'
  for (const [options, expected] of [
    [{ peers: ['ai'] }, /npm i @ai-sdk\/openai-compatible@2$/],
    [{ peers: [provider, 'ai'] }, /npm i @ai-sdk\/mcp@1$/],
    [
      { peers: [provider], files: { 'node_modules/ai/package.json': { version: '5.0.1' } } },
      /not 5\.0\.1.*npm i ai@6$/,
    ],
  ]) {
    const p = await agentProject(t, options)
    assert.match((await p.step({ model: LOCAL, mcp: { a: mcpServer() } })).error, expected)
  }
})

test("the types fit the AI SDK's own", async (t) => {
  const source = `import { openai } from '@ai-sdk/openai'
    import { generateText } from 'ai'
    import { agent, Context, registerProvider, resolveModel } from 'loop-sdk'
    registerProvider('mine', (id) => openai(id))
    await agent(new Context({}), 'Go', { model: openai('gpt-5') })
    await generateText({ model: await resolveModel('mine:gpt-5'), prompt: 'Go' })`
  const p = await agentProject(t, { files: { 'typed.mts': source } })
  const tsc = fileURLToPath(new URL('../../node_modules/.bin/tsc', import.meta.url))
  const { code, stdout } = await p.exec(tsc, [
    '--noEmit',
    '--strict',
    '--skipLibCheck',
    '--module',
    'nodenext',
    'typed.mts',
  ])
  assert.deepEqual([code, stdout], [0, ''])
})
