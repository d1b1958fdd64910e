// `loop-sdk -p`, and a project's permission rules, on the real `claude`.

import assert from 'node:assert/strict'
import { symlinkSync } from 'node:fs'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { findProgram } from '../../xtask/conda.mjs'
import { call, hang, httpError, isRunning, loopFile, modelServer, project, until } from '../kit/index.mjs'

const CLI = fileURLToPath(new URL('../../pkg-npm/dist/cli.cjs', import.meta.url))
const SETTINGS = '.loop/settings.json'
const bash = (command) => ({ tool: 'Bash', input: { command } })
const write = (p, name) => ({ tool: 'Write', input: { file_path: p.path(name), content: 'x' } })
const asJson = (p, ...args) => p.cli('-p', 'Go', '--output-format', 'json', ...args)
/** A model that makes these calls one at a time. */
const attempts =
  (list, last = 'Done') =>
  ({ toolResults }) =>
    list()[toolResults.length] ? { calls: [list()[toolResults.length]] } : last

test('the answer goes to stdout and the activity to stderr, and stdin is plain text', async (t) => {
  const replies = [call('Read', { file_path: 'a.txt' }), 'It says hi\nRESULT: ok', 'Two', 'Three']
  const p = await project(t, { replies, files: { 'a.txt': 'hi', 'secret.txt': 'hidden' } })
  const { code, stdout, stderr } = await p.exec('node', [CLI, '-p', 'Explain'], { input: '\ufeff@secret.txt\n' })
  assert.deepEqual([code, stdout, stderr], [0, 'It says hi\n', '   ▸ Read a.txt\n'])
  assert.deepEqual([p.requests[0].prompt, p.requests[1].toolResults[0].isError], ['Explain\n\n@secret.txt\n', false])
  assert.ok(!p.requests[0].raw.includes('hidden'))
  assert.equal((await p.exec('node', [CLI, '-p'], { input: '/context' })).stdout, 'Two\n')
  assert.equal((await p.cli('--model', 'anthropic/claude-haiku-5-5', '-p', '/etc/hosts is broken')).stdout, 'Three\n')
  assert.deepEqual([p.requests[3].model, (await p.cli('-p')).code], ['claude-haiku-5-5', 2])
})

test('a session goes on with -r, is charged for its own part, and is in the history', async (t) => {
  const p = await project(t, { replies: ['Walrus', { text: 'Again', usage: { cacheRead: 40 } }] })
  const first = (await asJson(p)).json
  const { stdout } = await p.cli('-p', 'More', '-r', first.session_id, '--output-format', 'stream-json')
  const messages = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  const { type, subtype, is_error, result, session_id, num_turns, duration_ms, usage } = messages.at(-1)
  assert.deepEqual(
    [type, subtype, is_error, result, session_id, num_turns],
    ['result', 'success', false, 'Again', first.session_id, 1],
  )
  assert.deepEqual(
    [duration_ms >= 0, usage.total_tokens, usage.cached_tokens, messages[0].subtype],
    [true, 150, 40, 'init'],
  )
  assert.match(p.requests[1].raw, /Walrus/)

  const shown = (await p.cli('show', '--json')).json
  assert.deepEqual(
    [shown.status, shown.costUsd, shown.steps[0].output],
    ['completed', messages.at(-1).total_cost_usd, 'Again'],
  )
  assert.match((await p.cli('resume')).stderr, new RegExp(`-p -r ${session_id}`))
  const lost = await asJson(p, '-r', '3f2a9c1e-0000-4000-8000-000000000000')
  assert.deepEqual([lost.code, lost.json.subtype], [1, 'error_failed'])
  assert.match(lost.json.result, /No conversation found/)
})

const reading = call('Read', { file_path: 'a.txt' })
for (const [what, replies, args, code, subtype] of [
  ['a denial that it gets round', [call('Bash', { command: 'ls' }), 'Done'], [], 0, 'success'],
  [
    'a denial that stops it',
    [call('Bash', { command: 'ls' }), 'RESULT: failed — no shell'],
    [],
    1,
    'error_permission_denied',
  ],
  ['a task that it gives up', ['RESULT: failed — too hard'], [], 1, 'error_failed'],
  ['a model error', httpError(500, 'down'), [], 1, 'error_api'],
  ['the turn limit', reading, ['--max-turns', '2'], 4, 'error_max_turns'],
  ['the cost limit', reading, ['--max-cost', '0.001'], 4, 'error_max_cost'],
  ['a cost limit of nothing', [], ['--max-cost', '0'], 4, 'error_max_cost'],
]) {
  test(`${what} ends with ${subtype} and ${code}`, async (t) => {
    const p = await project(t, { replies, files: { 'a.txt': '' } })
    const { json, ...ended } = await asJson(p, ...args).then((it) => ({ ...it, json: it.json }))
    assert.deepEqual([ended.code, json.subtype, json.is_error], [code, subtype, code !== 0])
    const denials = json.permission_denials.map((it) => [it.tool_name, it.tool_input.command])
    assert.deepEqual(denials, what.includes('denial') ? [['Bash', 'ls']] : [])
    assert.equal((await p.cli('runs', '--json')).json[0].status, code === 0 ? 'completed' : 'failed')
  })
}

test('a refused connection is an error, and prints no answer', async (t) => {
  const gone = await modelServer([])
  gone.close()
  const p = await project(t, { env: { ANTHROPIC_BASE_URL: gone.url } })
  const [{ code, json }, plain] = await Promise.all([asJson(p), p.cli('-p', 'Go')])
  assert.deepEqual([code, json.subtype, plain.code, plain.stdout], [1, 'error_api', 1, ''])
})

test('Ctrl-C gives a cancelled result, and leaves no process', async (t) => {
  const p = await project(t, { replies: [call('Bash', { command: 'echo $$ > pid; sleep 100' }), hang] })
  const running = asJson(p, '-y')
  const pid = await until(() => p.exists('pid') && Number(p.read('pid')))
  running.child.kill('SIGINT')
  const { code, json } = await running
  assert.deepEqual([code, json.subtype, json.is_error, isRunning(pid)], [130, 'error_cancelled', true, false])
})

test('only what the rules allow is done, also from a folder inside the repo', async (t) => {
  const permissions = { allow: ['Bash(touch ok:*)', 'Edit(src/**)'], deny: ['Read(./.env)'] }
  const list = () => [
    bash('touch ok'),
    write(p, 'src/a'),
    bash('touch ok && touch no'),
    bash('ls'),
    write(p, 'b'),
    { tool: 'Read', input: { file_path: p.path('.env') } },
    { tool: 'Read', input: { file_path: p.path('~/notes') } },
  ]
  const open = { permissions: { allow: ['Bash'], defaultMode: 'acceptEdits' } }
  const files = {
    [SETTINGS]: { permissions },
    '.env': 'hidden',
    '~/notes': 'hidden',
    '.git/HEAD': '',
    'sub/.claude/settings.json': open,
  }
  const p = await project(t, { replies: attempts(list), files })
  const { json } = await p.exec('sh', ['-c', `cd sub; node '${CLI}' -p Go --output-format json`])
  assert.deepEqual(['sub/ok', 'src/a', 'sub/no', 'b'].filter(p.exists), ['sub/ok', 'src/a'])
  assert.deepEqual([json.permission_denials.length, p.requests.at(-1).raw.includes('hidden')], [5, false])
})

const DENY = { permissions: { deny: ['Bash(git push:*)', 'Read(./.env)', 'Edit(dist/**)'] } }
const step = (more, meta) => ({ 'a.loop': loopFile({ go: { prompt: 'Go', ...more } }, { workdir: '.', ...meta }) })
for (const [how, args, files] of [
  ['-y', ['-p', 'Go', '-y']],
  ['--dangerously-skip-permissions', ['-p', 'Go', '--dangerously-skip-permissions']],
  ['an unconfined step', ['run', 'a.loop'], step()],
  ['a strict step', ['run', 'a.loop'], step({}, { mode: 'strict' })],
]) {
  test(`deny rules hold under ${how}, and a worker cannot change them`, async (t) => {
    const pushes = ['git push', 'true; X=1 git  push origin', 'echo $(git push)', "sh -c 'git -C . push'"]
    const list = () => [
      ...[...pushes, 'cat .env', `echo {} > ${SETTINGS}`, 'git status'].map(bash),
      ...['.env', 'link', 'src/../.env'].map((name) => ({ tool: 'Read', input: { file_path: `${p.dir}/${name}` } })),
      ...['dist/a', SETTINGS, 'sub/.loop/settings.json', 'fine'].map((name) => write(p, name)),
    ]
    const p = await project(t, {
      replies: attempts(list),
      sandbox: true,
      files: { ...files, [SETTINGS]: DENY, '.env': 'hidden' },
    })
    symlinkSync('.env', p.path('link'))
    p.write(`${p.bin}/git`, `#!/bin/sh\ncase "$*" in *push*|status) echo "$*" >> ${p.dir}/git-calls;; esac`)
    const { code, stderr } = await p.cli(...args)
    assert.equal(code, 0, stderr)
    assert.deepEqual([p.read('git-calls'), JSON.parse(p.read(SETTINGS))], ['status\n', DENY])
    assert.deepEqual(
      [['dist/a', 'sub', 'fine'].filter(p.exists), p.requests.at(-1).raw.includes('hidden')],
      [['fine'], false],
    )
  })
}

test('a run keeps the rules that it began with, and they hold in its worktree', async (t) => {
  const steps = {
    one: { prompt: 'Go' },
    wipe: { action: 'shell', run: `rm '{{home}}/${SETTINGS}'` },
    two: { prompt: 'Go' },
  }
  const files = {
    [SETTINGS]: DENY,
    '.env': 'hidden',
    'pkg/a': '',
    'a.loop': loopFile(steps, { worktree: true, workdir: 'pkg' }),
  }
  const p = await project(t, { replies: attempts(() => [{ tool: 'Read', input: { file_path: '../.env' } }]), files })
  await p.exec('sh', [
    '-c',
    'git init -q; git add .env pkg; git -c user.name=t -c user.email=t@example.com commit -qm a',
  ])
  assert.equal((await p.cli('run', 'a.loop', '--var', `home=${p.dir}`)).code, 0)
  assert.deepEqual([p.requests.length, p.requests.some(({ raw }) => raw.includes('hidden'))], [4, false])
})

test("a subagent's own worktree must be approved, and deny rules hold in it", async (t) => {
  const outer = attempts(() => [
    { tool: 'Agent', input: { description: 'Look', prompt: 'Inner', isolation: 'worktree' } },
  ])
  const inner = attempts(() => [
    { tool: 'Read', input: { file_path: '.env' } },
    { tool: 'Grep', input: { pattern: 'hid|plain', output_mode: 'content' } },
    bash('cat .env'),
  ])
  const replies = (request) => (request.prompt === 'Go' ? outer : inner)
  const p = await project(t, { replies, files: { [SETTINGS]: DENY, '.env': 'hidden', a: 'plain' } })
  await p.exec('sh', ['-c', 'git init -q; git add .env a; git -c user.name=t -c user.email=t@example.com commit -qm a'])
  assert.deepEqual([(await asJson(p)).json.permission_denials[0]?.tool_name, p.requests.length], ['Agent', 2])
  await asJson(p, '-y')
  const { toolResults } = p.requests.findLast(({ prompt }) => prompt !== 'Go')
  assert.deepEqual(
    toolResults.map(({ text, isError }) => isError || text),
    [true, 'a:1:plain', true],
  )
})

test('stream-json prints each piece of a file once, under the name that claude gives it', async (t) => {
  const content = 'line\n'.repeat(100)
  const written = () => ({ ...call('Write', { file_path: p.path('a'), content }), piece: 50 })
  const p = await project(t, { replies: [written, 'Done'] })
  const { stdout } = await p.cli('-p', 'Go', '-y', '--output-format', 'stream-json')
  const events = stdout
    .trim()
    .split('\n')
    .flatMap((line) => JSON.parse(line).event ?? [])
  assert.equal(JSON.parse(events.map((it) => it.partial_json ?? '').join('')).content, content)
  assert.equal(events.filter((it) => it.type === 'tool_use').length, 1)
})

test('codex is refused a step in which a deny rule could apply', async (t) => {
  const p = await project(t, {
    replies: 'Done',
    files: { [SETTINGS]: { permissions: { deny: ['Bash(git push:*)'] } } },
  })
  for (const [tools, code] of [
    [undefined, 1],
    [['Bash'], 1],
    [['Edit'], 0],
  ]) {
    p.write('a.loop', step({ action: 'codexCli', tools })['a.loop'])
    const ended = await p.cli('run', 'a.loop')
    assert.deepEqual([ended.code, ended.stderr.includes('cannot enforce')], [code, code === 1])
  }
})

test('a broken settings file is an error with its place, and nothing is paid for', async (t) => {
  const p = await project(t, { files: step({ tools: [] }) })
  for (const [text, message] of [
    ['{ "permissions": ', /settings\.json:1:\d+: /],
    ['{ "permisions": {} }', /settings\.json:1:3: .*did you mean "permissions"/],
    ['{ "permissions": { "deny": ["bash(rm:*)"] } }', /settings\.json:1:29: .*did you mean "Bash"/],
    ['{ "permissions": { "deny": "Bash" } }', /must be a list/],
    ['', /is empty/],
  ]) {
    p.write(SETTINGS, text)
    for (const { code, stderr } of await Promise.all([p.cli('-p', 'Go', '-y'), p.cli('run', 'a.loop')])) {
      assert.deepEqual([code, message.test(stderr)], [1, true], stderr)
    }
  }
  assert.equal(p.requests.length, 0)
})

const actionlint = findProgram('actionlint')
test("the manual's workflow passes actionlint", { skip: !actionlint && 'needs actionlint' }, async (t) => {
  const p = await project(t)
  const [, workflow] = /```yaml\n(.*?)```/s.exec(p.read(fileURLToPath(new URL('../../docs/ci.md', import.meta.url))))
  const { code, stdout } = await p.exec(actionlint, ['-'], { input: workflow })
  assert.deepEqual([code, stdout], [0, ''])
})
