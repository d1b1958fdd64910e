// However a step ends, no process of its worker is left.

import assert from 'node:assert/strict'
import { readdirSync } from 'node:fs'
import { test } from 'node:test'
import { call, hang, isRunning, loopFile, project, runStep, until } from '../kit/index.mjs'

/** Notes its pid, and ignores every signal that it can. */
const stubborn = `#!/usr/bin/env node
for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => {})
require('fs').appendFileSync('pids', process.pid + '\\n')
setTimeout(() => {}, 120_000)`
/** Starts two of those in sessions of their own, the second with an empty environment, and stays. */
const spawner = `#!/usr/bin/env node
require('fs').appendFileSync('pids', process.pid + '\\n')
for (const env of [process.env, {}]) require('child_process').spawn(process.execPath, ['stubborn'], { detached: true, env })`

const step = { prompt: 'Do it', tools: ['Bash'], workdir: '.' }
const files = { stubborn, spawner, 'a.loop': loopFile({ step }) }
const busy = { files, replies: [call('Bash', { command: './spawner' }), hang] }
const pids = (p) => (p.exists('pids') ? p.read('pids').trim().split('\n') : [])
const allStarted = (p) => until(() => pids(p).length === 3)
const fake = (script) => ({ files: { stubborn, '../bin/claude': `#!/bin/sh\n${script}\n` } })
const program = (options, before = '') => `
  import { claudeCli, Context } from 'loop-sdk'
  const controller = new AbortController()
  ${before}
  const ctx = new Context({ signal: controller.signal })
  await claudeCli(ctx, 'Do it', { tools: ['Bash'], cwd: '.', ...${JSON.stringify(options)} })
    .catch((error) => console.log(error.message))`

for (const signal of ['SIGINT', 'SIGTERM']) {
  test(`${signal} cancels a CLI run and leaves nothing`, async (t) => {
    const p = await project(t, busy)
    const run = p.cli('run', 'a.loop', '--json')
    await allStarted(p)
    run.child.kill(signal)
    const { json } = await run
    assert.deepEqual([json.status, json.usage.inputTokens], ['cancelled', 100])
    assert.deepEqual(pids(p).filter(isRunning), [])
  })

  test(`a program with no handler still dies of ${signal}, and leaves nothing`, async (t) => {
    const p = await project(t, busy)
    const run = p.script(program({}))
    await allStarted(p)
    run.child.kill(signal)
    assert.equal((await run).signal, signal)
    await until(() => !pids(p).some(isRunning))
    assert.ok(!readdirSync(p.tmp).some((name) => name.startsWith('loop-sdk-worker')))
  })
}

test("a program's own handler decides what a signal means", async (t) => {
  for (const [handler, code] of [
    ['controller.abort()', 0],
    ['process.exit(7)', 7],
  ]) {
    const p = await project(t, busy)
    const run = p.script(program({}, `process.once('SIGINT', () => ${handler})`))
    await allStarted(p)
    run.child.kill('SIGINT')
    assert.equal((await run).code, code)
    await until(() => !pids(p).some(isRunning))
  }
})

test('the time limit ends a worker that ignores signals', async (t) => {
  const p = await project(t, fake('trap "" INT TERM; echo $$ > pids; sleep 120 & echo $! >> pids; wait'))
  const { stdout } = await p.script(program({ timeout: 1000 }))
  assert.match(stdout, /claude timed out after 1 s/)
  assert.deepEqual(pids(p).map(isRunning), [false, false])
})

test('what a finished worker left running is ended', async (t) => {
  const command = '(./stubborn >/dev/null 2>&1 &); until [ -s pids ]; do sleep 0.1; done'
  const p = await runStep(t, step, { files, replies: [call('Bash', { command }), 'Done'] })
  assert.deepEqual([p.output, pids(p).map(isRunning)], ['Done', [false]])
})

test('a worker that gives its result and stays is ended, and its result stands', async (t) => {
  const result = JSON.stringify({ type: 'result', subtype: 'success', result: 'Done' })
  const p = await runStep(t, step, fake(`echo $$ > pids; echo '${result}'; exec sleep 600`))
  assert.deepEqual([p.output, pids(p).map(isRunning)], ['Done', [false]])
})

test('a worker that exits without reading a long prompt is an ordinary failure', async (t) => {
  const { error } = await runStep(t, { ...step, prompt: 'x'.repeat(1_000_000) }, fake('exit 3'))
  assert.equal(error, 'claude exited with code 3 and gave no result')
})

test('endless output is refused', async (t) => {
  const { error } = await runStep(t, step, fake('exec cat /dev/zero'))
  assert.equal(error, "claude's output is past the limit of 64 MiB")
})
