// `validate`, `describe`, `graph` and `check()`.

import assert from 'node:assert/strict'
import fs from 'node:fs'
import { test } from 'node:test'
import { check } from '../../pkg-npm/dist/index.js'
import { loopFile, project, runStep } from '../kit/index.mjs'

const TYPO = '---\nname: t\n---\n## a\naction: log\nmessage: "😀" # ok\n\n## b\naction: lgo\nmessage: hi\n'
const WARNED = '---\nname: t\n---\n## a\naction: log\nmessage: 100% of #12\n'

test('check() counts UTF-16 units, and no text makes it throw', () => {
  const text = '---\r\nname: t\r\n---\r\n## a\r\naction: log\r\nmessage: "😀😀 {{nope}}"\r\n'
  const [{ code, severity, range }, ...rest] = check(text, { vars: [] })
  assert.deepEqual([code, severity, rest], ['unknown-ref', 'error', []])
  assert.deepEqual(range.start, { line: 6, column: 18, offset: text.indexOf('nope') })
  for (const bad of ['', '\0', '\ud800', '---', '['.repeat(100_000), 'x'.repeat(17 << 20)]) {
    for (const format of ['loop', 'jsonc']) assert.equal(check(bad, { format })[0].severity, 'error')
  }
})

test('a folder is searched, and a file that another runs is judged as part of it', async (t) => {
  const files = {
    'loops/main.loop': loopFile({ inner: { action: 'subloop', loop: 'sub/inner.loop', vars: { who: 'me' } } }),
    'loops/sub/inner.loop': loopFile({ say: { action: 'log', message: '{{who}}' } }),
    'loops/tsconfig.jsonc': '{ "files": [] }',
    'loops/node_modules/bad.loop': TYPO,
    'empty/a.txt': '',
  }
  const p = await project(t, { files })
  const { code, stdout, stderr } = await p.cli('validate', 'loops', '--deny-warnings')
  assert.deepEqual([code, stdout, stderr], [0, 'loops/main.loop is valid\n', ''])
  const none = await p.cli('validate', 'empty')
  assert.deepEqual([none.code, none.stderr], [1, 'error: there is no .loop file in empty\n'])
})

test('each format has the same problems, and warnings fail only when denied', async (t) => {
  const p = await project(t, { files: { 'a, b.loop': WARNED, 'typo.loop': TYPO } })
  const codes = await Promise.all([[], ['--deny-warnings']].map((flags) => p.cli('validate', 'a, b.loop', ...flags)))
  assert.deepEqual([codes[0].code, codes[1].code], [0, 1])

  const print = (format) => p.cli('validate', '.', 'gone.loop', '--format', format)
  const [json, github, sarif, other] = await Promise.all(['json', 'github', 'sarif', 'xml'].map(print))
  assert.deepEqual([json.code, github.code, sarif.code, other.code], [1, 1, 1, 2])
  const expected = ['dropped-text 6', 'unknown-action 9', 'syntax 1']
  assert.deepEqual(
    json.json.map((it) => `${it.code} ${it.range.start.line}`),
    expected,
  )
  const { results } = sarif.json.runs[0]
  assert.deepEqual(
    results.map((it) => `${it.ruleId} ${it.locations[0].physicalLocation.region.startLine}`),
    expected,
  )
  assert.equal(results[0].locations[0].physicalLocation.artifactLocation.uri, 'a%2C%20b.loop')
  assert.match(
    github.stdout,
    /^::warning file=a%2C b\.loop,line=6,endLine=6,col=18,endColumn=21,title=dropped-text::.*100%25.*\n::error file=typo/,
  )
})

test('--fix changes only what is wrong, through a link, and keeps the mark, line ends and mode', async (t) => {
  const saved = `\ufeff${TYPO.replaceAll('\n', '\r\n')}`
  const p = await project(t, { files: { 'real.txt': saved } })
  fs.chmodSync(p.path('real.txt'), 0o640)
  fs.symlinkSync('real.txt', p.path('a.loop'))
  const { code, stderr } = await p.cli('validate', 'a.loop', '--fix')
  assert.deepEqual([code, p.read('real.txt')], [0, saved.replace('lgo', 'log')])
  assert.match(stderr, /^fixed a\.loop:9: step "b": unknown action "lgo"/)
  assert.ok(fs.lstatSync(p.path('a.loop')).isSymbolicLink())
  assert.equal(fs.statSync(p.path('real.txt')).mode & 0o777, 0o640)
})

test('describe gives the permissions that the worker gets, and the most calls', async (t) => {
  const inner = loopFile({ edit: { prompt: 'p', tools: ['Read', 'Edit'], retries: 1 } })
  const all = { action: 'each', items: ['a', 'b'], loop: 'inner.loop' }
  const files = { 'inner.loop': inner, 'a.loop': loopFile({ all }, { tools: ['Read', 'Grep'] }) }
  const p = await project(t, { files, replies: ['Done', 'Done'] })
  const { json } = await p.cli('describe', 'a.loop', '--json')
  assert.equal((await p.cli('run', 'a.loop')).code, 0)
  assert.deepEqual([json.maxAgentCalls, json.steps[0].groups[0].steps[0].worker.tools], [4, p.requests[0].tools])

  p.write('a.loop', loopFile({ all: { ...all, items: '{{list}}' } }))
  const { stdout } = await p.cli('describe', 'a.loop')
  assert.match(stdout, /Vars +list \(required\)\n.*Agent calls +depends on the run: items\(all\) × 2\n.*Read, Edit/s)
})

test('describe lists every rule of a long allowlist, and counts the judges that go again', async (t) => {
  const tools = [...Array.from({ length: 60 }, (_, index) => `Read(src/part${index})`), 'Bash']
  const judge = (more) => ({ action: 'verify', assert: 'ok', target: 'a', ...more })
  const steps = { a: { prompt: 'p', tools }, b: judge({ retries: 1 }), c: judge(), d: judge() }
  const open = { ...steps, c: judge({ retries: '{{n}}' }) }
  const p = await project(t, { files: { 'a.loop': loopFile(steps), 'open.loop': loopFile(open) } })
  assert.match((await p.cli('describe', 'a.loop')).stdout, /at most 18\n.*part59\), Bash; in/s)
  const { json } = await p.cli('describe', 'open.loop', '--json')
  assert.equal(json.agentCallsFormula, '13 + (1 + {{n}}) × 5 + {{n}}')
})

test('graph keeps markup as text, and refuses a file with errors', async (t) => {
  const files = { 'a.loop': loopFile({ a: { action: 'shell', run: '"]<b>x' }, b: { prompt: 'p' } }), 'b.loop': TYPO }
  const p = await project(t, { files })
  assert.equal(
    (await p.cli('graph', 'a.loop')).stdout,
    'flowchart TD\n  s1["a<br>shell: #34;#93;#60;b#62;x"]\n  s2("b<br>claudeCli")\n  s1 --> s2\n',
  )
  const { code, stdout } = await p.cli('graph', 'b.loop')
  assert.deepEqual([code, stdout], [1, ''])
})

test("none of claude's own tools is taken for a typo", async (t) => {
  const { requests } = await runStep(t, { prompt: 'p' }, { replies: ['Done'], sandbox: true })
  assert.ok(requests[0].tools.length > 10)
  assert.deepEqual(check(loopFile({ a: { prompt: 'p', tools: requests[0].tools } })), [])
})

test('the examples and templates have no warning', async (t) => {
  const folders = ['examples', 'pkg-npm/templates'].map((name) => new URL(`../../${name}`, import.meta.url).pathname)
  const { code, json } = await (await project(t)).cli('validate', ...folders, '--json')
  assert.deepEqual([code, json], [0, []])
})

test('braces in a SARIF message are doubled, so that none is a placeholder', async (t) => {
  const p = await project(t, {
    files: {
      'a.loop': loopFile({ 0: { action: 'shell', run: 'ls' }, b: { action: 'log', message: '{{steps.0.output}}' } }),
    },
  })
  const [{ message, fixes }] = (await p.cli('validate', 'a.loop', '--format', 'sarif')).json.runs[0].results
  assert.equal(message.text, '"steps.0.output" can never have a value — write {{{{0}}}}')
  assert.equal(fixes[0].description.text, 'Change to "{{{{0}}}}"')
  assert.equal(fixes[0].artifactChanges[0].replacements[0].insertedContent.text, '{{0}}')
})
