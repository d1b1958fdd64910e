import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import Ajv from 'ajv'
import { createFlowEngine, parseFlowContent, parseFlowFile, STRICT_DEFAULT_TOOLS } from '../../pkg-npm/dist/index.js'
import { call, project } from '../kit/index.mjs'

const skill = (name, prompt = name, more = {}) => ({ type: 'skill', name, skill: 'tidy', prompt, ...more })
const when = (condition, yes, no) =>
  Object.fromEntries([
    ['type', 'conditional'],
    ['name', 'choose'],
    ['condition', condition],
    ['then', yes],
    ['else', no],
  ])
const repeat = (condition, steps, maxIterations) => ({
  type: 'while-loop',
  name: 'again',
  condition,
  steps,
  maxIterations,
})
const forEach = (items, as, steps) => ({ type: 'for-each', name: items, items, as, steps })
const flowOf = (steps, variables, more) => ({ name: 'demo', variables, steps, ...more })
const echo = ({ prompt }) => ({ output: prompt, success: true })
const execute = (flow, skillExecutor = echo, initialVariables) =>
  createFlowEngine({ skillExecutor }).executeFlow({ flow, initialVariables })
const outputs = async (...args) => (await execute(...args)).results.map(({ output }) => output)
const tasks = ({ requests }) =>
  requests.map(({ prompt }) => prompt.replace('Use the skill "tidy" for this task.\n\n', ''))
const FAILS = 'No.\nRESULT: failed — it broke'

test('comments, trailing commas, a BOM and CRLF are read', () => {
  const content =
    '\ufeff// a\r\n{"name": "a // b", /* c */\r\n"steps": [{"type": "skill", "name": "s", "skill": "tidy", "prompt": "é\\n",},],}'
  assert.deepEqual(parseFlowContent({ content }), { name: 'a // b', steps: [skill('s', 'é\n')] })
})

test('what is not a flow is refused with its place', () => {
  for (const [content, message] of [
    ['', /empty/],
    ['[]', /must be an object/],
    ['{\n"name": "a"\n"steps": []}', /comma.*line [23]/],
    ['{"name": "a", "name": "b"}', /"name" appears twice \(line 1, column 15\)/],
    ['{"name": "a", "steps": []}', /at least one step/],
    [`${'['.repeat(200)}${']'.repeat(200)}`, /limit of 128 levels/],
    ['['.repeat(100_000), /nested past the limit of 128 levels/],
  ]) {
    assert.throws(() => parseFlowContent({ content }), message)
  }
})

test('validate lists every problem, with suggestions', async (t) => {
  const steps = [
    { ...skill('a'), type: 'skil' },
    { type: 'skill', name: 'b', skill: 'tidy', promt: 'x', tool: 'opencod' },
    repeat('a ==', [skill('c', '{{targt}}'), { type: 'skill', name: 'd', prompt: 'x' }], 0),
  ]
  const p = await project(t, { files: { 'f.json': JSON.stringify(flowOf(steps, { target: 1 }), null, 2) } })
  const { code, json } = await p.cli('validate', 'f.json', '--json')
  assert.equal(code, 1)
  assert.deepEqual(
    json.map(({ code, fix }) => `${code} ${fix?.text ?? ''}`.trim()),
    [
      'unknown-action skill',
      'unknown-field prompt',
      'invalid-value opencode',
      'invalid-value',
      'unknown-ref',
      'missing-field',
      'invalid-value',
    ],
  )
  const run = await p.cli('run', 'f.json')
  assert.match(run.stderr, /f\.json:8:16\n.*\n.*"skil",\n.* \^{4} did you mean "skill"/)
  assert.deepEqual([run.code, p.requests.length], [1, 0])
})

test('the executor gets each skill, and a failure does not stop the flow', async () => {
  const steps = [
    skill('a', 'See {{file}} {{other}}', { config: { n: 1 }, model: 'own' }),
    when('lastResult.success', [skill('no')], [skill('b')]),
    when('lastResult.output contains "half"', [skill('c')]),
  ]
  const flow = flowOf(steps, { file: 'old' }, { defaultTool: 'opencode', defaultModel: 'shared' })
  const asked = []
  const executor = async (request) => {
    if (asked.push(request) === 1) throw new Error('broke')
    return asked.length === 2 ? { output: 'half done', success: false } : echo(request)
  }
  const variables = { file: '{{file}}' }
  assert.deepEqual(await execute(flow, executor, variables), {
    flowName: 'demo',
    success: false,
    variables,
    results: [
      { stepName: 'a', skill: 'tidy', output: '', success: false, error: 'broke' },
      { stepName: 'b', skill: 'tidy', output: 'half done', success: false },
      { stepName: 'c', skill: 'tidy', output: 'c', success: true },
    ],
  })
  const prompt = 'See {{file}} {{other}}'
  assert.deepEqual(asked[0], { skill: 'tidy', prompt, variables, config: { n: 1 }, tool: 'opencode', model: 'own' })
  assert.equal(asked[1].model, 'shared')
})

test("conditions follow a flow's rules, and no step's name hides a variable", async () => {
  const variables = { mode: 'strict', same: 'strict', off: 'false', on: true }
  const cases = {
    on: true,
    off: false,
    missing: false,
    'missing == false': true,
    'lastResult.success': true,
    'mode == strict': true,
    'mode == same': true,
    'mode != "strict"': false,
    'mode == lax': false,
  }
  for (const [condition, holds] of Object.entries(cases)) {
    const steps = [
      ...['off', 'missing', 'strict'].map((name) => skill(name, 'x')),
      when(condition, [skill('true')], [skill('false')]),
    ]
    assert.equal((await outputs(flowOf(steps, variables))).at(-1), String(holds), condition)
  }
})

test('for-each takes an array or comma-separated text, and fails with no variable', async () => {
  const flow = flowOf([forEach('xs', 'x', [forEach('ys', 'y', [skill('x', '{{x_index}}{{x}}{{y_index}}{{y}}')])])])
  for (const ys of ['c, d,', ['c', 'd'], '["c","d"]']) {
    assert.deepEqual(await outputs(flow, echo, { xs: ['a', 'b'], ys }), ['0a0c', '0a1d', '1b0c', '1b1d'])
  }
  assert.deepEqual(await outputs(flow, echo, { xs: '' }), [])
  const { success, error, results } = await execute(flow)
  assert.deepEqual([success, results], [false, []])
  assert.match(error, /no variable "xs"/)
})

test('a while-loop ends when the executor says so, or with a warning at its cap', async (t) => {
  const warn = t.mock.method(console, 'warn', () => {})
  const flow = flowOf([repeat('go', [forEach('xs', 'x', [skill('s')])]), skill('after')], { go: true, xs: [1], n: 0 })
  const ended = await execute(flow, (request) => {
    request.variables.go = ++request.variables.n < 3
    return echo(request)
  })
  assert.deepEqual([ended.results.length, ended.variables, warn.mock.callCount()], [4, { go: false, xs: [1], n: 4 }, 0])
  const capped = await execute(flow)
  assert.deepEqual([capped.success, capped.results.length, warn.mock.callCount()], [true, 101, 1])
})

test('claude may load the named skill and no other, without its hooks or commands', async (t) => {
  const files = {
    'f.jsonc': flowOf([skill('a', 'Tidy {{what}}')], { what: 'old' }),
    '.claude/skills/tidy/SKILL.md': '---\ndescription: Tidies\n---\nSweep the floor !`touch inline`',
    '.claude/skills/other/SKILL.md': '---\ndescription: Other\n---\nPaint the wall',
  }
  const replies = [
    call('Skill', { skill: 'project:tidy' }),
    call('Skill', { skill: 'project:other' }),
    call('Bash', { command: 'touch here' }),
    'Done',
  ]
  const p = await project(t, { files, replies })
  const { code, json } = await p.cli('run', 'f.jsonc', '--var', 'what=me@home', '--json')
  assert.deepEqual([code, json.outputs, tasks(p)[0]], [0, { a: 'Done' }, 'Tidy me@home'])
  assert.ok(json.usage.costUsd > 0)
  assert.deepEqual(p.requests[0].tools.toSorted(), [...STRICT_DEFAULT_TOOLS, 'Skill'].toSorted())
  assert.match(p.requests[3].raw, /Sweep the floor/)
  assert.doesNotMatch(p.requests[3].raw, /Paint the wall/)
  assert.deepEqual(['here', 'inline'].filter(p.exists), ['here'])
})

test('a failed skill fails the run at its end, also after a resume, which pays for nothing twice', async (t) => {
  const steps = [when('true', [skill('a')]), when('lastResult.success', [skill('no')], [skill('b')])]
  const p = await project(t, {
    files: { 'f.jsonc': flowOf(steps) },
    replies: [FAILS, 'Done', 'Done', 'Done'],
    sandbox: true,
  })
  const first = await p.cli('run', 'f.jsonc', '--dangerously-skip-permissions')
  assert.deepEqual([first.code, tasks(p)], [1, ['a', 'b']])
  assert.match(first.stderr, /choose\/a.*it broke/)
  assert.ok(p.requests[0].tools.length > STRICT_DEFAULT_TOOLS.length + 1)
  assert.deepEqual([(await p.cli('resume')).code, tasks(p)], [1, ['a', 'b']])
  assert.deepEqual([(await p.cli('resume', '--from', 'choose/a')).code, tasks(p)], [0, ['a', 'b', 'a', 'no']])
})

test('opencode gets the model as an argument and the prompt on stdin', async (t) => {
  const steps = [skill('a', '"$HOME" `x`', { model: 'p/m' }), skill('b', 'fail')]
  const p = await project(t, { files: { 'f.jsonc': flowOf(steps, {}, { defaultTool: 'opencode' }) } })
  assert.match((await p.cli('run', 'f.jsonc')).stderr, /opencode was not found/)
  p.write(`${p.bin}/opencode`, '#!/bin/sh\necho "$@"; tee last; if grep -q fail last; then echo bad >&2; exit 3; fi')
  const { code, json } = await p.cli('run', 'f.jsonc', '--json')
  assert.deepEqual([code, json.outputs.a], [1, 'run --model p/m\nUse the skill "tidy" for this task.\n\n"$HOME" `x`'])
  assert.match(json.error, /opencode exited with 3: bad/)
})

test('a converted flow sends the same prompts', async (t) => {
  const steps = [
    forEach('xs', 'x', [repeat('mode == strict', [skill('x', '{{x_index}}: {{x}}\n## no\n---\n')], 1)]),
    when('missing', [], [skill('the end', '{{mode}} {{when}}')]),
    when('lastResult.success', [skill('no')], [skill('the end', 'saved')]),
  ]
  const files = { 'f.jsonc': flowOf(steps, { xs: 'a, b', mode: 'strict', when: '2024-01-02' }) }
  const p = await project(t, { files, replies: ({ prompt }) => (prompt.includes('strict') ? FAILS : 'Done') })
  const converted = await p.cli('convert', 'f.jsonc', '--out', 'f.loop')
  assert.match(converted.stderr, /note: .*no longer split at commas/)
  assert.equal((await p.cli('convert', 'f.jsonc')).stdout, p.read('f.loop'))
  assert.match((await p.cli('convert', 'f.jsonc', '--out', 'f.loop')).stderr, /already exists/)
  for (const file of ['f.jsonc', 'f.loop']) await p.cli('run', file)
  const expected = ['0: a\n## no\n---', '1: b\n## no\n---', 'strict 2024-01-02', 'saved']
  assert.deepEqual(
    tasks(p).map((task) => task.trim()),
    [...expected, ...expected],
  )

  p.write('o.json', flowOf([skill('a', 'x', { tool: 'opencode' })]))
  const refused = await p.cli('convert', 'o.json')
  assert.deepEqual([refused.code, refused.stdout], [1, ''])
  assert.match(refused.stderr, /"a" runs on opencode/)
})

test('the installed schema takes the examples, and refuses a step that lacks a field', async (t) => {
  const p = await project(t)
  await p.cli('install', 'flow-schema')
  const fits = new Ajv({ strict: false }).compile(JSON.parse(p.read('flow-schema.json')))
  const here = (path) => new URL(path, import.meta.url).pathname
  const [, content] = readFileSync(here('../../docs/flows.md'), 'utf8').match(/```jsonc\n(.*?)```/s)
  assert.ok(fits(parseFlowContent({ content })))
  assert.ok(fits(await parseFlowFile({ filePath: here('../../examples/review.jsonc') })))
  assert.ok(!fits(flowOf([repeat('a', [{ type: 'skill', name: 'a', skill: 'b' }])])))
})
