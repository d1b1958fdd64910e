// Commands, schemas and budgets, from the CLI.

import assert from 'node:assert/strict'
import { readFileSync, realpathSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import { call, hang, isRunning, loopFile, project, runStep, until } from '../kit/index.mjs'

const shell = (run, more) => ({ action: 'shell', run, ...more })

test('a command gets values, variables and input as data', async (t) => {
  const text = `it's $(touch x) "\`touch x\`" {{other}}\n日`
  const step = shell(`printf '%s|%s|%s|' {{v}} "$GIVEN" "$(basename "$PWD")"; cat; echo; echo`, {
    env: { GIVEN: '<{{v}}>' },
    stdin: '{{v}}',
    workdir: 'sub',
  })
  const p = await runStep(t, step, { meta: { vars: { v: text } }, files: { 'sub/keep': '' } })
  assert.deepEqual([p.output, p.exists('sub/x')], [`${text}|<${text}>|sub|${text}\n`, false])
})

test('a failure has the end of stderr, and a value that is too large points to stdin', async (t) => {
  assert.match(
    (await runStep(t, shell('seq 5000 >&2; exit 3'))).error,
    /^the command exited with code 3: …[\d\n]{1400,1600}\n5000$/,
  )
  assert.match((await runStep(t, shell('kill -9 $$'))).error, /code 137/)
  assert.match((await runStep(t, shell('yes'))).error, /over the limit of 64 MiB/)
  const meta = { vars: { v: 'x'.repeat(200_000) } }
  assert.match((await runStep(t, shell('echo {{v}}'), { meta })).error, /\{\{v\}\} is too large.*"stdin"/)
  assert.equal((await runStep(t, shell('wc -c', { stdin: '{{v}}' }), { meta })).output.trim(), '200000')
})

test('the end of both streams is in the error and the journal, after a failure or a time limit', async (t) => {
  const print = 'seq 5000; echo 1 FAILED; echo a warning >&2'
  for (const [step, meta, start] of [
    [shell(`${print}; exit 1`), {}, 'the command exited with code 1'],
    [shell(`${print}; sleep 600`, { timeout: '2s' }), {}, 'the step timed out after 2 s'],
    [shell(`${print}; sleep 600`), { timeout: '2s' }, 'the loop timed out after 2 s'],
  ]) {
    const p = await runStep(t, step, { meta })
    const tails = '\nstdout: …[\\d\n]{1400,1600}1 FAILED\nstderr: a warning$'
    assert.match(p.error, RegExp(`^${start}${tails}`))
    const records = p.read(`.loop/runs/${p.json.id}/journal.jsonl`).trim().split('\n').map(JSON.parse)
    assert.match(records.findLast(({ type }) => type === 'step').error, RegExp(tails))
  }
})

test('colour is dropped from errors and prompts but not from outputs, and a lossy read is logged', async (t) => {
  const coloured = String.raw`\033[1;31mred\033(B\033[m \033]8;;http://a\033\\link\033]8;;\007 \033]open caf\351`
  const steps = {
    test: shell(`printf '${coloured}'; exit 1`, { allowFailure: true }),
    ask: { prompt: '<{{test}}> <{{steps.test.error}}>', tools: [] },
    fail: shell('cat >&2; exit 1', { stdin: '{{test}}' }),
  }
  const p = await project(t, { replies: 'Done', files: { 'a.loop': loopFile(steps) } })
  const { json } = await p.cli('run', 'a.loop', '--json')
  const plain = 'red link ]open caf\uFFFD'
  const error = `the command exited with code 1: ${plain}`
  assert.deepEqual([p.requests[0].prompt, json.error], [`<${plain}> <${error}>`, error])
  assert.ok(json.outputs.test.startsWith('\x1b[1;31mred'))

  for (const [text, isLogged] of [
    [String.raw`caf\351`, true],
    ['café \uFFFD', false],
  ]) {
    p.write('a.loop', loopFile({ say: shell(`printf '${text}'`) }))
    const { stdout, stderr } = await p.cli('run', 'a.loop')
    assert.equal(/bytes that are not UTF-8/.test(stdout + stderr), isLogged)
  }
})

test('a time limit ends a grandchild that ignores SIGTERM', async (t) => {
  const stubborn = `setsid sh -c 'trap "" TERM; echo $$ > pid; sleep 600' & wait`
  for (const [more, meta, code, error] of [
    [{ timeout: '1s' }, {}, 1, 'the step timed out after 1 s'],
    [{}, { timeout: '1s' }, 4, 'the loop timed out after 1 s'],
  ]) {
    const p = await runStep(t, shell(stubborn, more), { meta })
    assert.deepEqual([p.code, p.error, isRunning(p.read('pid').trim())], [code, error, false])
  }
})

test('the fix-until-green example ends as a pushed branch, and resumes in the round where it was killed', async (t) => {
  const edit = (from, to) => [
    call('Read', { file_path: 'sum.js' }),
    call('Edit', { file_path: 'sum.js', old_string: from, new_string: to }),
    'Edited',
  ]
  const files = {
    'a.loop': readFileSync(new URL('../../pkg-npm/templates/fix-until-green.loop', import.meta.url), 'utf8'),
    'package.json': { scripts: { test: 'echo run >> ~/tested; node test.js' } },
    'sum.js': 'exports.sum = (a, b) => a - b\n',
    'test.js': 'require("assert").equal(require("./sum").sum(2, 3), 5)\n',
  }
  const p = await project(t, {
    files,
    replies: [...edit('-', '*'), hang, ...edit('*', '+')],
    env: { npm_config_update_notifier: 'false' },
  })
  symlinkSync(realpathSync(join(dirname(process.execPath), 'npm')), join(p.bin, 'npm'))
  p.write(join(p.bin, 'gh'), '#!/bin/sh\necho "$1 $2" >> ~/gh-calls; echo https://git.example/pull/1')
  await p.exec('sh', [
    '-ec',
    'git init -qb main; git add .; git -c user.name=t -c user.email=t@example.com commit -qm start; git init -q --bare ../r.git; git remote add origin ../r.git',
  ])

  const running = p.cli('run', 'a.loop')
  await until(() => p.requests.length === 4)
  running.child.kill('SIGKILL')
  await running
  const { json } = await p.cli('resume', '--json')
  assert.deepEqual(
    [json.error, json.worktree.url, p.read('~/tested'), p.requests.length],
    [undefined, 'https://git.example/pull/1', 'run\n'.repeat(3), 7],
  )
  assert.match(p.requests[4].prompt, /6 == 5/)
  assert.match((await p.exec('git', ['-C', '../r.git', 'show', `${json.worktree.branch}:sum.js`])).stdout, /a \+ b/)
  assert.deepEqual([p.read('sum.js'), p.read('~/gh-calls').includes('pr create')], [files['sum.js'], true])
})

test('a schema goes to the structured output of claude, and is checked again here', async (t) => {
  const schema = { type: 'object', required: ['n'], properties: { n: { type: 'integer' } } }
  const step = { prompt: 'Count', tools: ['Read(src)'], expect: { schema } }
  const native = await runStep(t, step, { replies: [call('StructuredOutput', { n: 3 }), 'RESULT: ok'] })
  assert.equal(native.output, '{"n":3}', native.error)

  const list = { ...step, expect: { schema: { type: 'array', items: schema } } }
  const repaired = await runStep(t, list, { replies: ['[{"n": "x"}]', '```json\n[{"n": 1}]\n```\nRESULT: ok'] })
  assert.deepEqual([repaired.output, repaired.requests[0].system.includes('"type":"array"')], ['[{"n": 1}]', true])
  assert.match(repaired.requests[1].prompt, /\/0\/n must be integer/)

  const p = await project(t, {
    files: { 'a.loop': loopFile({ step: { ...step, expect: { schema: { requird: ['n'] } } } }) },
  })
  assert.match((await p.cli('validate', 'a.loop')).stderr, /not a valid JSON Schema.*requird/)
})

/** A worker that never stops asking for a tool. Each call costs 100,000 input tokens. */
const spender = { ...call('Read', { file_path: 'a.loop' }), usage: { input: 100_000, output: 0 } }

test('a worker is stopped within one call of its dollars or tokens', async (t) => {
  const step = { prompt: 'Spend', tools: ['Read'], workdir: '.', model: 'claude-sonnet-5', retries: 5, onError: 'skip' }
  const priced = await runStep(t, step, { meta: { budget: { usd: 1 } }, replies: spender })
  const oneCall = priced.json.usage.costUsd / priced.requests.length
  assert.deepEqual([priced.code, priced.error], [4, 'the budget of $1 is spent'])
  assert.ok(priced.json.usage.costUsd <= 1 + oneCall + 1e-9)

  const slowly = (_, index) => (index < 3 ? spender : hang)
  const counted = await runStep(t, { ...step, tokenBudget: 250_000 }, { replies: slowly })
  assert.deepEqual([counted.code, counted.error], [4, "the step's tokenBudget of 250000 is spent"])
})

test('one budget holds across 64 lanes, a subloop file and a resume', async (t) => {
  const items = Array.from({ length: 200 }, (_, n) => n)
  const main = (calls) =>
    loopFile(
      { all: { action: 'each', items, concurrency: 64, continueOnError: true, loop: 'b.loop' } },
      { budget: { calls } },
    )
  const p = await project(t, {
    replies: 'done',
    files: { 'a.loop': main(5), 'b.loop': loopFile({ ask: { prompt: '{{item}}', tools: [], retries: 2 } }) },
  })
  const first = await p.cli('run', 'a.loop', '--json')
  assert.deepEqual([first.code, first.json.error, p.requests.length], [4, 'the budget of 5 calls is spent', 5])
  assert.deepEqual([(await p.cli('resume')).code, p.requests.length], [4, 5])
  p.write('a.loop', main(7))
  assert.deepEqual(
    [(await p.cli('resume')).code, new Set(p.requests.map(({ prompt }) => prompt)).size, p.requests.length],
    [4, 7, 7],
  )
})

test('--max-cost and the budget option bind workers that JS calls, whatever skips', async (t) => {
  const p = await project(t, { replies: 'done', files: { 'a.loop': loopFile({ ask: { prompt: 'x', tools: [] } }) } })
  assert.deepEqual(
    [(await p.cli('run', 'a.loop', '--max-cost', '0')).code, (await p.cli('resume')).code, p.requests.length],
    [4, 4, 0],
  )
  assert.equal((await p.cli('resume', '--max-cost', '1')).code, 0)
  const { json } = await p.script(`import { claudeCli, Loop } from 'loop-sdk'
    const ask = (ctx) => claudeCli(ctx, 'x', { enforce: true })
    const loop = new Loop('l').step('a', ask).step('b', ask, { skipOnError: true })
    console.log(JSON.stringify(await loop.run({ quiet: true, budget: { calls: 1 } })))`)
  assert.deepEqual([json.status, json.limitReached, p.requests.length], ['failed', true, 2])
})
