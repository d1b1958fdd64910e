// Free runs, tests, recordings and templates.

import assert from 'node:assert/strict'
import { readdirSync } from 'node:fs'
import { test } from 'node:test'
import { agent, claudeCli, effect, Loop, loadLoop, runFile, runTest } from '../../pkg-npm/dist/index.js'
import { httpError, project } from '../kit/index.mjs'
import { draws } from '../kit/random.mjs'

const RISKY = `---
name: risky
workdir: .
worktree: true
onSuccess: pr
session: browser
vars: { topic: owls }
---
## plan
action: claudeCli
prompt: Plan {{topic}}
expect: json
## gate
action: approve
## pause
action: wait
ms: 1d
## open
action: navigate
url: http://127.0.0.1:9/
## choose
action: if
condition: plan.go
then:
  - { name: make, action: shell, run: "touch made {{plan.name}}" }
else:
  - { name: ask, action: codexCli, prompt: Why not? }
## tell
action: send
channel: ntfy
topic: t
message: Done with {{topic}}
`
const ASK = `---
name: ask
tools: []
vars: { topic: owls }
---
## list
action: shell
run: printf 'a\\nb\\n'; echo noise >&2
## all
action: each
items: "{{list}}"
concurrency: 2
steps:
  - { name: say, action: shell, run: "echo {{item}}; exit 3", allowFailure: true }
## draft
action: claudeCli
retries: 1
prompt: |
  Write of {{topic}}.
  Use {{all}}.
## check
action: verify
assert: "It is short: {{draft}}"
`

test('a dry run prints every prompt and command, and touches nothing', async (t) => {
  const p = await project(t, { files: { 'a.loop': RISKY } })
  const { code, stdout } = await p.cli('run', 'a.loop', '--dry-run', '--var', 'topic=bats')
  assert.equal(code, 0)
  for (const text of ['Plan bats', 'touch made {{plan.name}}', 'Why not?', 'Done with bats', '127.0.0.1:9'])
    assert.ok(stdout.includes(text), text)
  assert.deepEqual([p.requests.length, p.exists('made'), p.exists('.loop')], [0, false, false])
})

test('mocks answer steps, and contracts and conditions still hold', async (t) => {
  const files = {
    'a.loop': RISKY,
    'go.yaml': '\ufeffplan: { go: true, name: x }\r\nmake: 1.10\r\n',
    'bad.json': '{"plan": "prose"}',
    'no.yaml': 'plan: { go: true, name: x }\ngate: { error: refused }',
  }
  const p = await project(t, { files })
  const { code, json } = await p.cli('run', 'a.loop', '--mock', 'go.yaml', '--json')
  assert.deepEqual([code, json.outputs.make], [0, '1.10'])
  assert.deepEqual(
    json.calls.map(({ path }) => path),
    ['plan', 'gate', 'open', 'choose/make', 'tell'],
  )
  const bad = await p.cli('run', 'a.loop', '--mock', 'bad.json', '--json')
  assert.deepEqual([bad.code, bad.json.calls.length], [1, 2])
  assert.match(bad.json.error, /expected valid JSON/)
  assert.equal((await p.cli('run', 'a.loop', '--mock', 'no.yaml', '--json')).json.failedStep, 'gate')
  assert.deepEqual([p.requests.length, p.exists('made'), p.exists('.loop')], [0, false, false])
})

test('a missing mock fails the run and its test, even where a failure is skipped or expected', async (t) => {
  const loop = '---\nname: a\n---\n## go\naction: shell\nrun: touch made\nonError: skip\n'
  const p = await project(t, { files: { 'a.loop': loop, 'm.yaml': '', 'a.test.yaml': 'expect: { status: failed }' } })
  const { code, stdout, stderr } = await p.cli('run', 'a.loop', '--mock', 'm.yaml')
  assert.match(stdout, /a failed in/)
  assert.deepEqual([code, p.exists('made')], [1, false])
  assert.match(stderr, /no mock for "go"/)
  assert.deepEqual((await runTest(p.path('a.test.yaml'))).problems, ['there is no mock for "go"'])
})

test('a recording replays offline, and shows a diff once a prompt changes', async (t) => {
  const odd = 'One: "x"\r\n\t\u001b[1m 日 \n---\n## b \n'
  const replies = [httpError(400), odd, 'RESULT: failed — too long', '007', 'RESULT: ok']
  const p = await project(t, { replies, files: { 'a.loop': ASK } })
  const real = await p.cli('run', 'a.loop', '--record', 'a.test.yaml', '--var', 'topic=no', '--json')
  assert.deepEqual([real.code, real.json.outputs.draft], [0, '007'])
  const paid = p.requests.length
  const replay = await runTest(p.path('a.test.yaml'))
  assert.deepEqual([replay.problems, replay.log.outputs], [[], real.json.outputs])

  assert.match((await p.cli('run', 'a.loop', '--record', 'a.test.yaml')).stderr, /already exists/)
  assert.match((await p.cli('run', 'a.loop', '--record', 'nowhere/a.test.yaml')).stderr, /cannot write/)
  p.write('a.loop', ASK.replace('Write of', 'Sing of'))
  const { code, stdout } = await p.cli('test')
  assert.match(stdout, /the prompt of "draft", call 1, differs.*\n +-Write of no\.\n +\+Sing of no\.\n +Use/)
  assert.deepEqual([code, p.requests.length], [1, paid])
})

test('any text that a step gives is replayed as it was', async (t) => {
  const p = await project(t, { files: { 'a.loop': '---\nname: a\n---\n## one\naction: give\n## two\naction: give\n' } })
  const parts = [
    '\n',
    '\r',
    ' ',
    '\t',
    '\0',
    '\u0085',
    '\u2028',
    '\ufeff',
    '#',
    ': ',
    '- ',
    '"',
    "'",
    '\\',
    '---',
    '1e3',
    'no',
    '~',
    '<<',
    '😀',
    '\u007f',
    '2001-01-01',
    '0x1',
    '|',
  ]
  const below = draws(7)
  for (let round = 0; round < 300; round++) {
    const text = Array.from({ length: below(8) }, () => parts[below(parts.length)]).join('')
    const give = (_, { name }) => (name === 'one' ? text : { error: text })
    const record = p.path(`${round}.test.yaml`)
    await runFile(p.path('a.loop'), null, { record, quiet: true }, { give })
    const { problems, log } = await runTest(record)
    assert.deepEqual([problems, log?.outputs], [[], { one: text, two: { error: text } }], JSON.stringify(text))
  }
})

test('each expectation can fail, and a malformed test names its fault', async (t) => {
  const p = await project(t, { files: { 'a.loop': '---\nname: a\n---\n## go\naction: claudeCli\nprompt: Hi\n' } })
  for (const [text, problem] of [
    ['mocks: { go: { error: boom } }', /should have completed, but it failed: go: boom/],
    ['mocks: { go: { error: boom } }\nexpect: { error: bang }', /the error should contain "bang"/],
    ['mocks: { go: a }\nexpect: { outputs: { go: b } }', /-b\n\+a/],
    ['mocks: { go: a }\nexpect: { outputs: { og: a } }', /"og" has no output/],
    ['mocks: { go: a }\nexpect: { calls: { go: 2 } }', /should make 2 calls, not 1/],
    ['mocks: { go: a }\nexpect: { calls: { og: 0 } }', /no step "og"/],
    ['mocks: { go: a }\nexpect: { calls: { no/go: 0 } }', /no step "no\/go"/],
    ['mocks: { go: a }\nexpect: { calls: { "go[3]": 0 } }', /no step "go\[3\]"/],
    ['mocks: { go: { exit_code: 1 } }', /unknown field "exit_code"/],
    ['mocks: { go: a, og: b }', /no step "og"/],
    ['mocks: { go: a }\nexpect: { prompts: { og: Hi } }', /"og" made no call/],
    ['mocks: { go: a }\nexpect: { prompts: { go: [Hi, Hi] } }', /should make 2 calls/],
    ['expect: { output: {} }', /a\.test\.yaml: unknown field "expect\.output"/],
    ['mocks: { go: { error: a, exitcode: 1 } }', /the mock of "go": unknown field "exitcode"/],
    ['mocks: { go: { sequence: [] } }', /must be a list with something in it/],
    ['mocks:\n  go: a\n  go: b', /line 3, column 3/],
    ['', /must be a map/],
  ]) {
    p.write('a.test.yaml', text)
    const { passed, problems } = await runTest(p.path('a.test.yaml'))
    assert.equal(passed, false, text)
    assert.match(problems.join('\n'), problem)
  }
  assert.equal((await (await project(t, {})).cli('test')).code, 1)
})

test('a flow is mocked by its steps’ names', async (t) => {
  const steps = [{ type: 'skill', name: 'Tidy up', skill: 'tidy', prompt: 'Go' }]
  const files = {
    'f.jsonc': JSON.stringify({ name: 'f', steps }),
    'f.test.yaml': 'mocks: { Tidy up: done }\nexpect: { calls: { Tidy up: 1 } }',
  }
  const p = await project(t, { files })
  assert.deepEqual([(await p.cli('test')).code, p.requests.length], [0, 0])
})

test('JS steps run, while their workers and effects are mocked', async (t) => {
  const p = await project(t, { files: { 'a.loop': ASK } })
  const seen = []
  const loop = new Loop('js')
    .step('ask', async (ctx) =>
      seen.push((await claudeCli(ctx, 'One')).output, (await agent(ctx, 'Two', { model: 'openai:x' })).text),
    )
    .effect('charge', () => seen.push('charged'))
    .step('after', (ctx) => seen.push(ctx.get('charge')))
  const mocks = { ask: { sequence: ['1', '2'] }, charge: { id: 5 } }
  const log = await loop.run({ mocks, quiet: true })
  assert.deepEqual([log.error, seen], [undefined, ['1', '2', { id: 5 }]])
  await assert.rejects(loop.run({ mocks, checkpointFile: p.path('c.json') }), /has no checkpoint/)
  const dry = await loadLoop(p.path('a.loop')).run({ dryRun: true, mocks: { list: 'x\ny' }, quiet: true })
  assert.equal(dry.calls.at(-1).text, 'It is short: <output of draft>')
})

test("a mock's output is the very value that was given, whatever it is", async () => {
  const cycle = {}
  cycle.self = cycle
  const values = [cycle, new Map([[1, 2]]), Buffer.alloc(1 << 24), () => {}, 10n, Symbol('s'), '\ud800', undefined]
  const seen = []
  const loop = new Loop('js').step('get', async (ctx) => {
    for (const _ of [...values, ...values]) seen.push(await effect(ctx, 'real', () => assert.fail()))
  })
  const sequence = [...values, ...values.map((output) => ({ output }))]
  assert.equal((await loop.run({ mocks: { get: { sequence } }, quiet: true })).error, undefined)
  assert.deepEqual(
    seen.map((value, at) => value === values[at % values.length]),
    sequence.map(() => true),
  )
})

test('a call that outlives its mocked run is refused, and is not really made', async () => {
  let kept
  const loop = new Loop('js').step('keep', (ctx) => {
    kept = ctx
  })
  await loop.run({ mocks: {}, quiet: true })
  await assert.rejects(
    effect(kept, 'late', () => assert.fail()),
    /made a call after its mocked run had ended/,
  )
})

test('each template is valid, with no warning, and passes its test', async (t) => {
  const p = await project(t, {})
  const names = readdirSync(new URL('../../pkg-npm/templates', import.meta.url)).filter((file) =>
    file.endsWith('.loop'),
  )
  for (const file of names) {
    assert.equal((await p.cli('init', file.replace('.loop', ''))).code, 0)
    assert.deepEqual((await p.cli('validate', file, '--json')).json, [])
    assert.equal((await p.cli('run', file, '--dry-run')).code, 0, file)
  }
  assert.match((await p.cli('test')).stdout, /5 tests, 0 failed/)
  assert.match((await p.cli('init')).stderr, /fix-until-green\.loop already exists/)
})
