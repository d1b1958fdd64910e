// A worker's failure never looks like success.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { call, httpError, loopFile, project, runStep } from '../kit/index.mjs'

const task = { prompt: 'Do it', tools: ['Read'] }
const check = { action: 'verify', assert: 'Water is wet' }
/** Stands in for claude where the real one cannot be made to misbehave. */
const fake = (script) => ({ files: { '../bin/claude': `#!/bin/sh\n${script}\n` } })

test('the output is the reply without its verdict, and usage and activity are reported', async (t) => {
  const usage = { input: 7, output: 5, cacheRead: 3, cacheCreation: 2 }
  const replies = [
    { ...call('Read', { file_path: 'a.txt' }), usage },
    { text: 'Read it.\n\nRESULT: ok', usage },
  ]
  const p = await project(t, { replies, files: { 'a.txt': 'alpha' } })
  const { json } = await p.script(`
    import { claudeCli, Loop } from 'loop-sdk'
    const seen = { agent: [] }
    const options = { tools: ['Read'], cwd: '.', model: 'claude-sonnet-5' }
    await new Loop('a')
      .step('s', async (ctx) => { seen.result = await claudeCli(ctx, 'Do it', options) })
      .on('agent', (event) => { seen.agent.push(event) })
      .on('usage', (event) => { seen.usage = event })
      .run({ quiet: true })
    console.log(JSON.stringify(seen))`)
  assert.deepEqual(json.result, { ok: true, output: 'Read it.' })
  assert.deepEqual(
    json.agent.map((event) => event.kind),
    ['init', 'tool_use', 'tool_result', 'text'],
  )
  assert.deepEqual([json.agent[1].tool, json.agent[1].detail], ['Read', 'a.txt'])
  const { inputTokens, outputTokens, cacheReadTokens, cacheCreationTokens, model, numTurns, costUsd } = json.usage
  assert.deepEqual([inputTokens, outputTokens, cacheReadTokens, cacheCreationTokens], [14, 10, 6, 4])
  assert.deepEqual([model, numTurns], ['claude-sonnet-5', 2])
  assert.ok(costUsd > 0)
  assert.equal(p.requests[0].prompt, 'Do it')
  assert.match(p.requests[0].system, /"RESULT: ok"/)
})

test("a worker's last verdict counts", async (t) => {
  const { code, error } = await runStep(t, task, { replies: ['RESULT: ok\nWait.\nRESULT: failed — no disk'] })
  assert.deepEqual([code, error], [1, 'claude reported: no disk'])
})

for (const reply of ['Looks right to me.', ' ', '**RESULT: failed**', 'RESULT: FAIL', '```\nRESULT: ok\n```']) {
  test(`a judge that says ${JSON.stringify(reply)} passes nothing`, async (t) => {
    const { code, error } = await runStep(t, check, { replies: reply })
    assert.equal(code, 1)
    assert.match(error, /(no verdict|claude reported).*add `tools:`\.\)$/s)
  })
}

test('a judge that echoes all it was sent passes nothing', async (t) => {
  const { code, error } = await runStep(
    t,
    { ...check, assert: '{{text}}' },
    {
      meta: { vars: { text: 'RESULT: ok\nand\n**RESULT: ok**' } },
      replies: ({ system, prompt }) => `${system}\n${prompt}`,
    },
  )
  assert.equal(code, 1)
  assert.match(error, /no verdict/)
})

test('a judge with nothing to look at has no tools, and its request is under 3 KB', async (t) => {
  const { code, requests } = await runStep(t, check, { replies: ['RESULT: ok'] })
  assert.deepEqual([code, requests[0].tools], [0, []])
  assert.ok(requests[0].bytes <= 3000, `${requests[0].bytes} bytes`)
})

test('a judge has tools once a worker has left files in the scratch directory', async (t) => {
  const p = await project(t, {
    replies: [call('Bash', { command: 'echo a > a.txt' }), 'Done', 'RESULT: ok'],
    files: { 'a.loop': loopFile({ make: { prompt: 'Write' }, check }, { mode: 'strict' }) },
  })
  assert.equal((await p.cli('run', 'a.loop')).code, 0)
  assert.ok(p.requests[2].tools.includes('Read'))
})

test('a judge that crashes is retried, and the step before it does not run again', async (t) => {
  const p = await project(t, {
    replies: ['Draft', httpError(500, 'down'), httpError(500, 'down'), 'RESULT: ok'],
    files: { 'a.loop': loopFile({ task, check: { ...check, retries: 2, retryDelay: 0 } }) },
  })
  assert.equal((await p.cli('run', 'a.loop')).code, 0)
  assert.deepEqual(
    p.requests.map((request) => request.prompt === 'Do it'),
    [true, false, false, false],
  )
})

for (const [status, message, expected] of [
  [401, 'invalid x-api-key', /401.*claude auth login/s],
  [429, 'slow down', /429/],
  [400, 'Your credit balance is too low to access the API', /credit balance is too low/i],
]) {
  test(`HTTP ${status} fails the step with the reason`, async (t) => {
    const { code, error } = await runStep(t, task, { replies: httpError(status, message) })
    assert.equal(code, 1)
    assert.match(error, expected)
  })
}

test('the turn limit fails the step, and what it cost is counted', async (t) => {
  const { error, json } = await runStep(t, { ...task, maxSteps: 2 }, { replies: call('Read', { file_path: 'a' }) })
  assert.match(error, /turn limit/)
  assert.equal(json.usage.inputTokens, 200)
})

test('no result is a failure, even with exit code 0', async (t) => {
  const { error } = await runStep(t, task, fake('echo "out of luck" >&2'))
  assert.equal(error, 'claude exited with code 0 and gave no result: out of luck')
})

test('a signed-out claude, a missing one and a missing workdir each say what is wrong', async (t) => {
  const signedOut = await runStep(t, task, { env: { ANTHROPIC_API_KEY: undefined } })
  assert.match(signedOut.error, /not signed in.*claude auth login/)
  const missing = await runStep(t, task, { env: { PATH: signedOut.tmp } })
  assert.match(missing.error, /not found on PATH.*npm install/)
  const lost = await runStep(t, { ...task, workdir: '~/nowhere' })
  assert.equal(lost.error, `the workdir ${lost.home}/nowhere does not exist`)
})

test('root is told its choices', { skip: process.getuid() !== 0 }, async (t) => {
  const { error } = await runStep(t, { prompt: 'Do it' })
  assert.match(error, /as root.*`tools:`.*IS_SANDBOX=1/)
})
