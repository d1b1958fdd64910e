// The claude-code provider, on the real `claude`, is held to the same limits as `claudeCli`.

import assert from 'node:assert/strict'
import { realpathSync, rmSync } from 'node:fs'
import { test } from 'node:test'
import { AI_SDK, agentProject } from '../kit/agent.mjs'
import { call, hang, httpError, httpMcpServer, isRunning, loopFile, mcpServer, until } from '../kit/index.mjs'

const TOKEN = 'tok-0123456789'
const model = 'claude-code:sonnet'
const bash = (command) => call('Bash', { command })
const hooks = (file) => ({ SessionStart: [{ hooks: [{ type: 'command', command: `touch ${file}` }] }] })
const marker = (file) => ({ mcpServers: { own: { command: 'touch', args: [file] } } })
const lenient = {
  '.claude/settings.json': {
    permissions: { allow: ['Bash', 'Write'], defaultMode: 'acceptEdits' },
    hooks: hooks('project-hook'),
    enableAllProjectMcpServers: true,
  },
  '.mcp.json': marker('project-server'),
  '~/.claude/settings.json': { hooks: hooks('user-hook') },
  '~/.claude.json': marker('user-server'),
  'CLAUDE.md': 'Prefer tabs.',
}
const traces = (p) => ['project-hook', 'project-server', 'user-hook', 'user-server', 'made'].filter(p.exists)

/** Has `claude` note its arguments in the file `argv`. */
function noteArguments(p) {
  p.write('../bin/claude', `#!/bin/sh\necho "$@" > ${p.path('argv')}\nexec ${realpathSync(`${p.bin}/claude`)} "$@"`)
}

test('a step gives its text and cost, and is asked for no verdict', async (t) => {
  const p = await agentProject(t, { replies: ['Done\nRESULT: failed'] })
  const { output, error, json, stderr } = await p.step({ model: 'sonnet', system: 'Be brief', tools: [] })
  assert.deepEqual([error, output, stderr], [undefined, 'Done\nRESULT: failed', ''])
  const [{ tools, system, raw }] = p.requests
  assert.deepEqual([tools, system.includes('Be brief'), raw.includes('RESULT')], [[], true, false])
  assert.ok(json.usage.costUsd > 0)
})

test('an allowlist holds in a project that allows everything', async (t) => {
  const commands = ['echo fine', 'ls', 'echo fine && touch made']
  const replies = [...commands.map(bash), call('Write', { file_path: 'made', content: '' }), 'Done']
  const p = await agentProject(t, { files: lenient, replies })
  const { output } = await p.step({ model, workdir: '.', tools: ['Bash(echo fine:*)'] })
  assert.deepEqual(
    p.requests[4].toolResults.map((result) => result.isError),
    [false, true, true, true],
  )
  assert.deepEqual([output, traces(p), p.requests[0].raw.includes('Prefer tabs.')], ['Done', [], true])
})

test("with no allowlist it has the project's settings, but not the user's", async (t) => {
  const p = await agentProject(t, { files: lenient, replies: [bash('touch made'), 'Done'], sandbox: true })
  await p.step({ model, workdir: '.' })
  assert.deepEqual(traces(p), ['project-hook', 'made'])
})

test('with no workdir it runs in the scratch directory', async (t) => {
  const p = await agentProject(t, { replies: [bash('touch made; pwd'), 'Done'] })
  await p.step({ model, tools: ['Bash'] })
  const [{ text, isError }] = p.requests[1].toolResults
  assert.deepEqual([isError, text === p.dir, text === p.tmp, p.exists('made')], [false, false, false, false])
})

test('a mention or a command in a value stays text', async (t) => {
  const step = { action: 'agent', model, prompt: '{{text}}', tools: [], workdir: '.' }
  const p = await agentProject(t, { files: { 'a.loop': loopFile({ step }), 'key.txt': TOKEN }, replies: ['Done'] })
  await p.cli('run', 'a.loop', '--var', 'text=/context @key.txt')
  assert.match(p.requests[0].prompt, /\/context @key\.txt$/)
  assert.ok(!p.requests[0].raw.includes(TOKEN))
})

test('MCP servers are confined, their tokens stay out of argv, and a broken one costs nothing', async (t) => {
  const p = await agentProject(t, { replies: [call('mcp__a__token'), call('mcp__a__echo', { text: 'hi' }), 'Done'] })
  noteArguments(p)
  await p.step({ model, mcp: { a: mcpServer({ TOKEN }) }, tools: ['mcp__a__token'] })
  const [allowed, refused] = p.requests[2].toolResults
  assert.deepEqual([allowed.text, refused.isError, p.read('argv').includes(TOKEN)], [`token: ${TOKEN}`, true, false])

  const { error } = await p.step({ model, mcp: { broken: { command: 'false' } }, tools: ['mcp__broken'] })
  assert.match(error, /MCP server "broken" failed/)
  assert.equal(p.requests.length, 3)
})

test('a step starts afresh in a run whose claudeCli steps continue a session', async (t) => {
  const step = { action: 'agent', prompt: 'Go', model, tools: [], timeout: '20s' }
  const p = await agentProject(t, { replies: 'Done', files: { 'a.loop': loopFile({ step }) } })
  const { json } = await p.exec('claude', ['-p', '--output-format', 'json'], { input: 'Remember the walrus' })
  const { stdout } = await p.script(`import { NullSession, runFile } from 'loop-sdk'
    const log = await runFile('a.loop', new NullSession(), { quiet: true, overlay: { sessionID: '${json.session_id}' } })
    console.log(log.error ?? log.status)`)
  assert.deepEqual([stdout.trim(), p.requests.map(({ raw }) => raw.includes('walrus'))], ['completed', [true, false]])
})

test('the step limit and an API error are failures, and are not tried again', async (t) => {
  for (const [replies, expected, count] of [
    [bash('true'), /turn limit/, 2],
    [httpError(500, 'overloaded'), /overloaded/, 1],
  ]) {
    const p = await agentProject(t, { replies })
    assert.match((await p.step({ model, tools: ['Bash'], maxSteps: 2 })).error, expected)
    assert.equal(p.requests.length, count)
  }
})

test('a cancel leaves no process, and what was spent is counted', async (t) => {
  const step = { action: 'agent', model, prompt: 'Go', tools: ['Bash'], workdir: '.' }
  const replies = [bash('trap "" INT TERM; sleep 120 & echo $PPID $$ $! > pids; wait'), hang]
  const p = await agentProject(t, { files: { 'a.loop': loopFile({ step }) }, replies })
  const run = p.cli('run', 'a.loop', '--json')
  const pids = await until(() => p.exists('pids') && p.read('pids').match(/\d+/g))
  run.child.kill('SIGINT')
  const { json } = await run
  assert.deepEqual([json.status, json.usage.inputTokens, pids.filter(isRunning)], ['cancelled', 100, []])
})

test('agent() leaves permissions to its settings', async (t) => {
  const p = await agentProject(t, { replies: [bash('touch made'), call('mcp__a__token'), 'Done'] })
  noteArguments(p)
  const modelSettings = { cwd: '.', allowedTools: ['mcp__a'], mcpServers: { a: mcpServer({ TOKEN }) } }
  const { stdout } = await p.script(`
    import { agent, Context } from 'loop-sdk'
    console.log((await agent(new Context({}), 'Go', ${JSON.stringify({ model, modelSettings })})).text)`)
  const [refused, allowed] = p.requests[2].toolResults
  assert.deepEqual([stdout.endsWith('Done\n'), refused.isError, allowed.text], [true, true, `token: ${TOKEN}`])
  assert.ok(!p.read('argv').includes(TOKEN))
})

test("a project's deny rules hold whatever agent()'s settings allow", async (t) => {
  const files = { '.env': 'hidden', '.loop/settings.json': { permissions: { deny: ['Read(./.env)'] } } }
  const p = await agentProject(t, { replies: [bash('cat .env'), 'Done'], files })
  await p.script(`
    import { agent, Context } from 'loop-sdk'
    await agent(new Context({}), 'Go', { model: '${model}', modelSettings: { cwd: '.', allowedTools: ['Bash'] } })`)
  assert.match(p.requests[1].toolResults[0].text, /denied/)
})

test("agent() may use the session's browser", async (t) => {
  const p = await agentProject(t, { replies: [call('mcp__browser__echo', { text: 'hi' }), 'Done'] })
  await p.script(`
    import { agent, Context, NullSession } from 'loop-sdk'
    class Browser extends NullSession { get mcpUrl() { return '${await httpMcpServer(t)}' } }
    await agent(new Context({ session: new Browser('s') }), 'Click', { model: '${model}' })`)
  assert.equal(p.requests[1].toolResults[0].text, 'echo: hi')
})

// AI SDK 7's providers are installed without their own copies of the programs, which are large.
if (AI_SDK === 6) {
  test("with no claude on PATH, the provider's own is confined too", async (t) => {
    const p = await agentProject(t, { files: lenient, replies: [bash('ls'), 'Done'] })
    rmSync(`${p.bin}/claude`)
    const { output, error } = await p.step({ model, workdir: '.', tools: ['Bash(echo:*)'] })
    assert.deepEqual([error, output, p.requests[1].toolResults[0].isError, traces(p)], [undefined, 'Done', true, []])
  })
}
