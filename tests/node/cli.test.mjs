// The command line, on loops that call no model.

import assert from 'node:assert/strict'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { loopFile, project } from '../kit/index.mjs'

const cli = fileURLToPath(new URL('../../pkg-npm/dist/cli.cjs', import.meta.url))
const examples = fileURLToPath(new URL('../../examples/', import.meta.url))
const loop = (steps, front = '') => `---\nname: demo\n${front}\n---\n${steps}\n`
const withLoop = (t, steps, front, files) => project(t, { files: { 'a.loop': loop(steps, front), ...files } })
const SAY = '## say\naction: log\nmessage: "said {{text}}"'

test('run takes vars, and prints progress and log lines', async (t) => {
  const p = await withLoop(t, SAY)
  const text = "a=b $& it's {{x}}\n## y"
  for (const flags of [['--var', `text=${text}`], [`--var=text=${text}`]]) {
    const { code, stdout, stderr } = await p.cli('run', 'a.loop', ...flags)
    assert.deepEqual([code, stderr], [0, ''])
    assert.ok(stdout.includes(`\nsaid ${text}\n`), stdout)
    assert.match(stdout, /demo completed in/)
  }
})

test('bad input runs nothing', async (t) => {
  const first = '## first\naction: log\nmessage: RAN\n'
  for (const [steps, problem] of [
    [SAY, /"text"[\s\S]*a\.loop:10:18/],
    ['## a\naction: log\nmessage: "{{b}}"\n## b\naction: set-variable\nkey: k', /"b"/],
    ['## a\naction: navigate\nurl: x', /session: browser/],
    ['## a\naction: log\nmessage: x\nretries: two', /"retries" must be a whole number/],
    ['## a\naction: subloop\nloop: broken.loop', /broken\.loop:6:9/],
  ]) {
    const p = await withLoop(t, first + steps, '', { 'broken.loop': loop('## b\naction: lgo') })
    const { code, stdout, stderr } = await p.cli('run', 'a.loop')
    assert.deepEqual([code, stdout], [1, ''])
    assert.match(stderr, problem)
  }
})

test('validate lists every problem with its place', async (t) => {
  const p = await withLoop(t, '## a\naction: lgo\n## b\naction: verify', '', {
    'good.loop': loop(SAY, 'vars: {text: x}'),
  })
  assert.deepEqual(await p.cli('validate', 'good.loop'), {
    code: 0,
    signal: null,
    stdout: 'good.loop is valid\n',
    stderr: '',
  })
  const text = await p.cli('validate', 'a.loop', 'missing.loop')
  assert.equal(text.code, 1)
  assert.match(text.stderr, /a\.loop:6:9[\s\S]*did you mean "log"[\s\S]*a\.loop:8:9[\s\S]*missing\.loop/)
  const { json } = await p.cli('validate', 'a.loop', '--json')
  assert.deepEqual(
    [json.length, json[0].severity, json[0].range.start],
    [2, 'error', { line: 6, column: 9, offset: 33 }],
  )
})

test('bad usage exits 2, and help exits 0', async (t) => {
  const p = await withLoop(t, SAY)
  for (const args of [
    [],
    ['rnu'],
    ['run'],
    ['run', 'a.loop', 'b.loop'],
    ['run', 'a.loop', '--jsno'],
    ['run', 'a.loop', '--var', 'x'],
  ]) {
    const { code, stdout, stderr } = await p.cli(...args)
    assert.deepEqual([code, stdout], [2, ''], args.join(' '))
    assert.match(stderr, /^error: .*\n\nUsage: loop-sdk/)
  }
  assert.match((await p.cli('run', '--help')).stdout, /--var NAME=VALUE/)
  assert.match((await p.cli('-h')).stdout, /validate/)
  assert.match((await p.cli('-v')).stdout, /^\d+\.\d+\.\d+\n$/)
})

test('failed items are labelled, and counted in the summary and the JSON', async (t) => {
  const body =
    '[{name: say, action: log, message: "at {{item}}"}, {name: v, action: set-variable, key: k, value: "{{item}}", expect: json}]'
  const p = await withLoop(t, `## e\naction: each\nitems: [a, b, '1']\ncontinueOnError: true\nsteps: ${body}`)
  const { code, stdout } = await p.cli('run', 'a.loop')
  assert.equal(code, 0)
  assert.match(stdout, /^e\[1\]: at b$[\s\S]*✗ e\[1\]: .*output contract failed[\s\S]*2 items failed/m)
  const { json } = await p.cli('run', 'a.loop', '--json')
  assert.deepEqual([json.failedItems, json.outputs, json.usage.costUsd], [2, { e: [null, null, '1'] }, 0])
})

test('custom actions come from a module, and cannot spoil the JSON', async (t) => {
  const actions =
    'export function noisy() { console.log("noise"); setInterval(() => {}, 99); const a = {}; a.a = a; return a }'
  const p = await withLoop(t, '## a\naction: noisy', '', { 'actions.mjs': actions })
  const { json, stderr } = await p.cli('run', 'a.loop', '--json', '--actions', 'actions.mjs')
  assert.equal(json.steps.length, 1)
  assert.match(stderr, /^noise$/m)
})

test('a large log arrives whole through a slow pipe, and a closed pipe is no error', async (t) => {
  const text = '日'.repeat(400_000)
  const p = await withLoop(t, `## a\naction: set-variable\nkey: k\nvalue: ${text}\n## b\naction: log\nmessage: "{{a}}"`)
  const piped = (command) => p.exec('bash', ['-o', 'pipefail', '-c', `node "$0" run a.loop ${command}`, cli])
  assert.equal((await piped('--json | (sleep 0.5; cat)')).json.outputs.a, text)
  assert.deepEqual(await piped('| head -1'), { code: 0, signal: null, stdout: 'demo (2 steps)\n', stderr: '' })
})

test('a signal cancels the run, with its exit code', async (t) => {
  const p = await withLoop(t, '## w\naction: wait\nms: 30d')
  for (const [signal, expected] of [
    ['SIGINT', 130],
    ['SIGTERM', 143],
  ]) {
    const running = p.cli('run', 'a.loop')
    await once(running.child.stdout, 'readable')
    running.child.kill(signal)
    const { code, stdout } = await running
    assert.equal(code, expected)
    assert.match(stdout, /demo cancelled/)
  }
})

test('a terminal gets live progress, and colour unless NO_COLOR is set', async (t) => {
  const body = '[{name: nap, action: wait, ms: 500}, {name: say, action: log, message: "\\e]0;title\\a"}]'
  const p = await withLoop(t, `## e\naction: each\nitems: [a, b]\nsteps: ${body}`)
  const onTerminal = async (env) =>
    (await p.exec('script', ['-qec', `${env} node ${cli} run a.loop`, '/dev/null'])).stdout
  const plain = await onTerminal('NO_COLOR=1')
  assert.match(plain, / e 1\/2 .*\r\n {2}. \[1\] nap /)
  assert.ok(!plain.includes('\x1b[32m') && !plain.includes('\x1b]0;'))
  assert.ok((await onTerminal('')).includes('\x1b[32m'))
})

test('every example is valid, and those that need no account run', async (t) => {
  const p = await project(t)
  const files = readdirSync(examples).map((name) => examples + name)
  const checked = await p.cli('validate', ...files.filter((file) => file.endsWith('.loop')))
  assert.deepEqual([checked.code, checked.stderr], [0, ''])
  assert.equal((await p.cli('run', `${examples}hello.loop`, '--json')).json.outputs.greet[2], 'Hello from Mars, world!')
  for (const script of files.filter((file) => /\.m?js$/.test(file))) {
    const { code, stdout } = await p.exec('node', [script])
    assert.deepEqual([code, /completed in/.test(stdout)], [0, true], script)
  }
})

test('--quiet names each failed item, on a resume too', async (t) => {
  const steps = [{ name: 'try', action: 'shell', run: 'test {{item}} = a || { echo no {{item}} >&2; false; }' }]
  const all = { action: 'each', items: ['a', 'b', 'c'], continueOnError: true, steps }
  const p = await project(t, { files: { 'a.loop': loopFile({ all }) } })
  for (const command of [['run', 'a.loop'], ['resume']]) {
    const { code, stdout, stderr } = await p.cli(...command, '--quiet')
    assert.deepEqual([code, stdout, stderr.match(/all\[\d\]/g)], [0, '', ['all[1]', 'all[2]']])
    assert.match(stderr, /^error: item all\[1\] failed: .*no b$/ms)
  }
  p.write('a.loop', loopFile({ all: { ...all, items: ['b'] } }))
  const { code, stderr } = await p.cli('run', 'a.loop', '--quiet')
  assert.deepEqual([code, /^error: item all\[0\] failed: .*no b$/ms.test(stderr)], [1, true])
})

test("a run's warnings are in its last lines, and show has them later", async (t) => {
  const file = loopFile({ ask: { prompt: 'Go', tools: [] }, next: { action: 'log', message: 'on' } })
  const p = await project(t, { replies: ['Which do you prefer?'], files: { 'a.loop': file } })
  const warning = /^warning: ask: .*Which do you prefer\?\n$/m
  assert.match((await p.cli('run', 'a.loop')).stderr, warning)
  const quiet = await p.cli('resume', '--quiet')
  assert.deepEqual([quiet.code, quiet.stdout, warning.test(quiet.stderr)], [0, '', true])
  assert.match((await p.cli('show')).stdout, warning)
  const { warnings } = (await p.cli('show', '--json')).json
  assert.deepEqual([warnings.length, warnings[0].path], [1, 'ask'])
})

test('in a pipe, the lines of stdout and stderr start with ASCII', async (t) => {
  const p = await project(t, {
    files: { '日本.loop': loopFile({ step: { action: 'shell', run: 'cat said >&2; false' } }) },
  })
  p.write('said', '✗ one\n✗ two')
  for (const args of [['validate', '日本.loop'], ['run', '日本.loop'], ['show'], ['doctor']]) {
    const { stdout, stderr } = await p.cli(...args)
    assert.match(stdout + stderr, /\P{ASCII}/u)
    assert.doesNotMatch(stdout + stderr, /^\P{ASCII}/mu)
  }
})
