// `agent` steps and `agent()`: the registry, the optional packages, and models behind an API.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { AI_SDK, agentProject } from '../kit/agent.mjs'
import { site } from '../kit/browser.mjs'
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
  const mock = (doGenerate) => ({ specificationVersion: '${AI_SDK === 7 ? 'v4' : 'v3'}', provider: 'p', modelId: 'm', supportedUrls: {}, doGenerate })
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
  const { json, stderr } = await p.script(`${PRELUDE}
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
  assert.equal(stderr, '')
  assert.deepEqual(json.events, [
    ['init', 'llama3.2:1b'],
    ['text', 'Looking'],
    ['tool_use', 'mcp__browser__echo'],
    ['tool_result', 'echo: hi'],
    ['text', 'Done'],
  ])
  assert.deepEqual(p.requests[0].images.map(String), ['jpeg'])
})

test("a real browser's tools work, and its pictures reach the model", async (t) => {
  const replies = [call('mcp__browser__browser_snapshot'), call('mcp__browser__browser_take_screenshot'), 'Seen']
  const p = await agentProject(t, { replies })
  const steps = {
    open: { action: 'navigate', url: await site(t) },
    look: { action: 'agent', prompt: 'Go', model: 'anthropic:claude-opus-4-8' },
  }
  p.write('a.loop', loopFile(steps, { session: 'browser' }))
  const { json, stderr } = await p.cli('run', 'a.loop', '--json')
  assert.equal(json.outputs.look, 'Seen', json.error)
  assert.match(p.requests[1].toolResults[0].text, /button "Buy"/)
  assert.match(p.requests[2].raw, /"type":"image","source":\{"type":"base64"/)
  assert.doesNotMatch(stderr, /warning/i)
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
  const [providerMajor, mcpMajor, otherMcp] = AI_SDK === 7 ? [3, 2, '1.0.0'] : [2, 1, '2.0.0']
  const having = (name, version) => ({ [`node_modules/${name}/package.json`]: { version } })
  for (const [options, expected] of [
    [{ peers: ['ai'] }, `${provider}. Run: npm i ${provider}@${providerMajor}`],
    [{ peers: ['ai'], files: having(provider, '1.0.9') }, `not 1.0.9. Run: npm i ${provider}@${providerMajor}`],
    [{ peers: [provider, 'ai'] }, `mcp. Run: npm i @ai-sdk/mcp@${mcpMajor}`],
    [
      { peers: [provider, 'ai'], files: having('@ai-sdk/mcp', otherMcp) },
      `not ${otherMcp}. Run: npm i @ai-sdk/mcp@${mcpMajor}`,
    ],
  ]) {
    const p = await agentProject(t, options)
    const { error } = await p.step({ model: LOCAL, mcp: { a: mcpServer() } })
    assert.ok(error.endsWith(expected), error)
  }
})

test("a model runs on the project's own ai if that can run it, and else on ours", async (t) => {
  const own = (version) => ({
    'node_modules/ai/package.json': { version, main: 'index.mjs' },
    'node_modules/ai/index.mjs': `throw new Error('loaded ${version}')`,
  })
  const needs7 = /spec "v4".*npm i ai@7$/
  for (const [version, v3, v4] of [
    ['5.0.1', /^Done$/, needs7],
    ['6.0.1', /^loaded 6/, needs7],
    ['7.0.1', Number.parseInt(process.versions.node, 10) >= 22 ? /^loaded 7/ : /^Done$/, /^loaded 7/],
  ]) {
    const p = await agentProject(t, { peers: [], files: own(version) })
    const { json } = await p.script(`${PRELUDE}
      const ask = (specificationVersion) =>
        agent(new sdk.Context({}), 'Go', { model: { ...mock(async () => says('Done')), specificationVersion } })
      print(await Promise.all(['v3', 'v4'].map((spec) => ask(spec).then(({ text }) => text, message))))`)
    assert.match(json[0], v3)
    assert.match(json[1], v4)
  }
})

test('a budget stops the calls, and cached tokens are counted apart', async (t) => {
  const p = await agentProject(t, { replies: echo('a') })
  const { code, json } = await p.step({ model: LOCAL, mcp: { a: mcpServer() } }, { budget: { tokens: 200 } })
  assert.deepEqual([code, p.requests.length, json.usage.inputTokens], [4, 2, 200])

  const { json: usage } = await p.script(`${PRELUDE}
    const usage = { inputTokens: { total: 10, noCache: 1, cacheRead: 6, cacheWrite: 3 }, outputTokens: { total: 2 } }
    const model = mock(async () => says('Done', { usage }))
    print((await new sdk.Loop('a').step('s', (ctx) => agent(ctx, 'Go', { model })).run({ quiet: true })).usage)`)
  assert.deepEqual(
    [usage.inputTokens, usage.cacheReadTokens, usage.cacheCreationTokens, usage.outputTokens],
    [1, 6, 3, 2],
  )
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
