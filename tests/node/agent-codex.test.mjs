// The codex provider, on the real `codex`, is held to the same limits as `codexCli`.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { agentProject } from '../kit/agent.mjs'
import { call, hang, httpError, isRunning, loopFile, mcpServer, until } from '../kit/index.mjs'

const TOKEN = 'tok-0123456789'
// With a model that it does not know, Codex offers its tools directly.
const codex = (fields) => ({ model: 'codex:plain-model', workdir: '.', ...fields })
const shell = (cmd) => call('exec_command', { cmd })

test("a step works in its directory, without the user's config, and is asked for no verdict", async (t) => {
  const files = { '~/.codex/config.toml': '[mcp_servers.own]\ncommand = "touch"\nargs = ["user-server"]\n' }
  const p = await agentProject(t, { files, replies: [shell('touch made'), 'Done\nRESULT: failed'] })
  const { output, error, json } = await p.step(codex({ system: 'Be brief' }))
  assert.deepEqual([error, output, json.usage.inputTokens], [undefined, 'Done\nRESULT: failed', 200])
  assert.deepEqual(['made', 'user-server'].filter(p.exists), ['made'])
  const [{ model, prompt, raw }] = p.requests
  assert.deepEqual([model, raw.includes('RESULT')], ['plain-model', false])
  assert.match(prompt, /^Be brief.*Go/s)
})

test('an allowlist is enforced or refused', async (t) => {
  const p = await agentProject(t, { replies: [shell('touch made'), 'Done', 'Done'] })
  assert.equal((await p.step(codex({ tools: ['Bash'] }))).output, 'Done')
  assert.equal(p.exists('made'), false)
  await p.step(codex({ tools: [] }))
  assert.deepEqual(
    p.requests.map(({ tools }) => tools.includes('exec_command')),
    [true, true, false],
  )
  p.write('a.loop', loopFile({ step: codex({ action: 'agent', prompt: 'Go', tools: ['Bash(npm test:*)'] }) }))
  const { code, stderr } = await p.cli('run', 'a.loop')
  assert.match(stderr, /codex cannot enforce the rule/)
  assert.deepEqual([code, p.requests.length], [1, 3])
})

test('MCP servers are confined, their tokens stay out of argv, and a broken one costs nothing', async (t) => {
  const p = await agentProject(t, { replies: [call('mcp__a__token'), 'Done'] })
  p.write('../bin/codex', p.read('../bin/codex').replace('\n', '\necho "$@" > argv\n'))
  await p.step(codex({ mcp: { a: mcpServer({ TOKEN }) }, tools: ['mcp__a__token'] }))
  assert.ok(p.requests[1].toolResults[0].text.includes(TOKEN))
  assert.deepEqual([p.requests[0].tools.includes('mcp__a__echo'), p.read('argv').includes(TOKEN)], [false, false])

  assert.match((await p.step(codex({ mcp: { broken: { command: 'false' } } }))).error, /broken/)
  assert.equal(p.requests.length, 2)
})

test('an API error fails the step with its reason, and is not tried again', async (t) => {
  const p = await agentProject(t, { replies: httpError(400, 'no such model') })
  assert.match((await p.step(codex())).error, /no such model/)
  assert.equal(p.requests.length, 1)
})

test('a cancel leaves no process', async (t) => {
  const files = { 'a.loop': loopFile({ step: codex({ action: 'agent', prompt: 'Go' }) }) }
  const replies = [shell('trap "" INT TERM; sleep 120 & echo $PPID $$ $! > pids; wait'), hang]
  const p = await agentProject(t, { files, replies })
  const run = p.cli('run', 'a.loop', '--json')
  const pids = await until(() => p.exists('pids') && p.read('pids').match(/\d+/g))
  run.child.kill('SIGINT')
  assert.deepEqual([(await run).json.status, pids.filter(isRunning)], ['cancelled', []])
})

test('agent() leaves the sandbox to its settings, and attaches a screenshot', async (t) => {
  const p = await agentProject(t, { replies: [shell('touch made'), 'Done'] })
  const { stdout } = await p.script(`
    import { agent, Context, NullSession } from 'loop-sdk'
    const pixel = 'R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7'
    class Page extends NullSession { async screenshot() { return Buffer.from(pixel, 'base64') } }
    const options = { model: 'codex:plain-model', screenshot: true, modelSettings: { cwd: '.', sandboxMode: 'read-only' } }
    console.log((await agent(new Context({ session: new Page('s') }), 'Go', options)).text)`)
  assert.deepEqual([stdout.endsWith('Done\n'), p.exists('made'), p.requests[0].images.length], [true, false, 1])
})
