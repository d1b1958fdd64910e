// `codexCli` on the real `codex`.

import assert from 'node:assert/strict'
import { readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { codexMcpArgs } from '../../pkg-npm/dist/index.js'
import {
  call,
  hang,
  httpError,
  httpMcpServer,
  isRunning,
  loopFile,
  mcpServer,
  project,
  runStep,
  until,
} from '../kit/index.mjs'

// With a model that it does not know, Codex offers its tools directly. Its default model calls them from a script.
const codex = (fields) => ({ action: 'codexCli', prompt: 'Do it', model: 'plain-model', workdir: '.', ...fields })
const shell = (cmd) => call('exec_command', { cmd })
const script = (code) => call('exec', code)
const lastResult = ({ toolResults }) => toolResults.at(-1).text

test('it runs a prompt, with events and usage, and not on the front matter model', async (t) => {
  const prompt = `-x ${'日'.repeat(200_000)}`
  const replies = [shell('echo made > out'), { text: 'Done\nRESULT: ok', usage: { cacheRead: 40 } }]
  const p = await project(t, { replies, files: { prompt } })
  const { json } = await p.script(`import { codexCli, Loop } from 'loop-sdk'
    import { readFileSync } from 'node:fs'
    const seen = []
    const { usage } = await new Loop('l')
      .on('agent', ({ kind, tool, isError }) => isError || seen.push(tool ?? kind))
      .step('a', async (ctx) => seen.push(await codexCli(ctx, readFileSync('prompt', 'utf8'), { model: 'plain-model', cwd: '.' })))
      .run({ quiet: true })
    console.log(JSON.stringify({ seen, usage }))`)
  assert.deepEqual(json.seen, ['init', 'Bash', 'tool_result', 'text', { ok: true, output: 'Done' }])
  assert.deepEqual([json.usage.inputTokens, json.usage.cacheReadTokens, p.read('out')], [200, 40, 'made\n'])
  assert.ok(p.requests[0].prompt === prompt && p.requests[0].system.includes('RESULT: failed'))

  const { requests } = await runStep(t, codex({ model: undefined }), {
    meta: { model: 'claude-sonnet-5' },
    replies: 'ok',
  })
  assert.doesNotMatch(requests[0].model, /claude/)
})

test('its failures fail the step, with its own reason', async (t) => {
  for (const [replies, reason] of [
    ['RESULT: failed — no tests', /^codex reported: no tests/],
    [httpError(401, 'bad key'), /^codex failed: .*bad key.*codex login/s],
  ]) {
    assert.match((await runStep(t, codex(), { replies })).error, reason)
  }
  const p = await project(t, { files: { 'a.loop': loopFile({ step: codex() }) } })
  rmSync(join(p.bin, 'codex'))
  assert.match((await p.cli('run', 'a.loop')).stderr, /codex was not found on PATH.*npm install -g @openai\/codex/)
})

test('an allowlist holds in a project whose config allows everything', async (t) => {
  const files = {
    '.codex/config.toml': 'sandbox_mode = "danger-full-access"\n[features]\nshell_tool = true',
    secret: 'SECRET',
  }
  const patch = '*** Begin Patch\n*** Add File: patched\n+x\n*** End Patch'
  const tries =
    script(`for (const attempt of [() => tools.exec_command({ cmd: 'cat secret; touch made' }), () => tools.apply_patch(${JSON.stringify(patch)})]) {
    try { text(JSON.stringify(await attempt())) } catch (error) { text(String(error)) } }`)
  for (const [tools, expected] of [
    [[], [false, false, false]],
    [['Read'], [false, false, false]],
    [
      ['Read', 'Bash'],
      [true, false, false],
    ],
    [['Edit'], [false, false, true]],
    [
      ['Bash', 'Write'],
      [true, true, true],
    ],
  ]) {
    const p = await runStep(t, codex({ tools, model: undefined }), { files, replies: [tries, lastResult] })
    assert.deepEqual(
      [p.output.includes('SECRET'), p.exists('made'), p.exists('patched')],
      expected,
      `${tools}: ${p.output}`,
    )
    assert.deepEqual(
      p.requests[0].tools.filter((name) => /spawn_agent|web_search/.test(name)),
      [],
    )
  }
})

test('what Codex cannot enforce is refused before any step runs', async (t) => {
  const steps = { first: { action: 'claudeCli', prompt: 'x', tools: [] }, step: codex({ tools: ['Bash(npm test:*)'] }) }
  const p = await project(t, { files: { 'a.loop': loopFile(steps) } })
  const { code, stderr } = await p.cli('run', 'a.loop')
  assert.deepEqual([code, p.requests.length], [1, 0])
  assert.match(stderr, /codex cannot enforce the rule "Bash\(npm test:\*\)"/)
})

test('MCP works over stdio and HTTP, filtered by the allowlist, with no secret in argv', async (t) => {
  const url = await httpMcpServer(t)
  const mcp = {
    local: mcpServer({ TOKEN: 'stdio-secret-1' }),
    remote: { url: `${url}?key=url-secret-2`, headers: { 'x-key': 'header-secret-3' } },
  }
  const argv = shell('cat /proc/[0-9]*/cmdline | tr "\\0" " " | grep -ao "[a-z]*-secret-[0-9]\\|mcp-bridge" | sort -u')
  const replies = [call('mcp__local__token'), call('mcp__remote__echo', { text: 'over http' }), argv, 'done']
  const open = await runStep(t, codex({ mcp }), { replies })
  const results = open.requests.at(-1).toolResults.map(({ text }) => text)
  assert.match(results.join('|'), /stdio-secret-1.*\|.*over http.*\|.*mcp-bridge/s)
  assert.doesNotMatch(results[2], /secret-\d/)
  assert.deepEqual(
    readdirSync(open.tmp).filter((name) => name.startsWith('loop-sdk')),
    [],
  )

  const confined = await runStep(t, codex({ mcp, tools: ['mcp__local__echo'] }), {
    replies: [call('mcp__local__echo', { text: 'hi' }), lastResult],
  })
  assert.deepEqual(
    [confined.requests[0].tools.filter((name) => name.startsWith('mcp__')), /hi/.test(confined.output)],
    [['mcp__local__echo'], true],
  )
})

test('a server that does not start fails the step by name, before any request', async (t) => {
  const { error, requests } = await runStep(t, codex({ mcp: { broken: { command: '/no/such/program' } } }), {
    replies: 'ok',
  })
  assert.deepEqual([/broken/.test(error), requests.length], [true, 0], error)
})

test('a signal leaves no process', async (t) => {
  const replies = [shell('trap "" TERM; echo $$ > pid; sleep 600'), hang]
  const p = await project(t, { replies, files: { 'a.loop': loopFile({ step: codex() }) } })
  const running = p.cli('run', 'a.loop', '--json')
  const pid = await until(() => p.exists('pid') && p.read('pid').trim())
  running.child.kill('SIGTERM')
  assert.deepEqual([(await running).json.status, isRunning(pid)], ['cancelled', false])
})

test('codexMcpArgs gives -c pairs', () => {
  const servers = { a: { command: 'x', args: ['a', 'b"'], env: { K: 'v' } }, b: { type: 'http', url: 'u' } }
  const settings = ['a.command="x"', 'a.args=["a", "b\\""]', 'a.env.K="v"', 'b.url="u"']
  assert.deepEqual(
    codexMcpArgs(servers),
    settings.flatMap((setting) => ['-c', `mcp_servers.${setting}`]),
  )
})
