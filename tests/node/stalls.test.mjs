// Work that ends while this process is stopped or busy is not lost, and is not taken for late.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { agentProject } from '../kit/agent.mjs'
import { isRunning, loopFile, project, until } from '../kit/index.mjs'

const shell = (run, more) => ({ action: 'shell', run, ...more })

test("a worker's result is read when its exit is heard first, and the event loop then blocks", async (t) => {
  const result = JSON.stringify({ type: 'result', subtype: 'success', result: 'Done' })
  const claude = `#!/bin/sh\necho $$ > pid; until [ -e go ]; do sleep 0.02; done; echo '${result}'`
  const p = await project(t, { files: { '../bin/claude': claude } })
  // Node reaps every child that has ended whenever it hears of one. So the worker ends between the two.
  const { stdout } = await p.script(`
    import { spawn, spawnSync } from 'node:child_process'
    import { claudeCli, Context } from 'loop-sdk'
    const block = (script) => spawnSync('sh', ['-c', script])
    const ended = (pid) => \`until ps -o stat= -p \${pid} | grep -q Z; do sleep 0.02; done\`
    const answer = claudeCli(new Context({}), 'Do it', { tools: ['Read'], cwd: '.' })
    spawn('sh', ['-c', 'until [ -s pid ]; do sleep 0.02; done']).on('close', () => {
      const other = spawn('echo')
      block(ended(other.pid))
      other.stdout.once('data', () => {
        block('touch go; ' + ended('$(cat pid)'))
        setImmediate(() => block('sleep 1.1'))
      })
    })
    console.log(await answer.then(({ output }) => output, ({ message }) => message))`)
  assert.equal(stdout, 'Done\n')
})

/** Stops the CLI once `hasBegun` holds, calls `finish`, and lets the CLI go on when `limitMs` is over. */
async function runFrozen(p, limitMs, hasBegun, finish) {
  const run = p.cli('run', 'a.loop', '--json')
  await until(hasBegun)
  run.child.kill('SIGSTOP')
  try {
    await Promise.all([finish(), sleep(limitMs + 500)])
  } finally {
    run.child.kill('SIGCONT')
  }
  return run
}

const HELD = 'echo $$ >> pids; until [ -e go ]; do sleep 0.02; done'

async function runHeld(t, steps, meta) {
  const p = await project(t, { files: { 'a.loop': loopFile(steps, meta) } })
  const { code, json } = await runFrozen(
    p,
    3000,
    () => p.exists('pids') && p.read('pids'),
    () => {
      p.write('go', '')
      return until(() => !isRunning(p.read('pids').trim()))
    },
  )
  return { ...p, code, json, runs: () => p.read('pids').trim().split('\n').length }
}

test('a command that ended while the CLI was stopped beats the time limit', { concurrency: true }, async (t) => {
  // What the command leaves behind takes a second to end, so the limit fires before its result is in.
  const lingering = `(trap '' TERM; exec sleep 600) & ${HELD}`
  await Promise.all([
    t.test('of its step', async (t) => {
      const p = await runHeld(t, { a: shell(`${lingering}; echo done`, { timeout: '3s', retries: 1 }) })
      assert.deepEqual([p.json.outputs.a, p.runs()], ['done', 1])
    }),
    t.test('with its own failure', async (t) => {
      const p = await runHeld(t, { a: shell(`${lingering}; exit 7`, { timeout: '3s' }) })
      assert.equal(p.json.error, 'the command exited with code 7')
    }),
    t.test('of the loop, which is complete', async (t) => {
      const p = await runHeld(t, { a: shell(`${lingering}; echo done`) }, { timeout: '3s' })
      assert.deepEqual([p.code, p.json.outputs.a], [0, 'done'])
    }),
    t.test('of the loop, which starts no more', async (t) => {
      const p = await runHeld(t, { a: shell(HELD), b: shell('touch b') }, { timeout: '3s' })
      assert.deepEqual([p.code, p.json.error, p.exists('b')], [4, 'the loop timed out after 3 s', false])
      assert.ok(!(await p.cli('show', '--json')).stdout.includes('touch b'))
      assert.deepEqual([(await p.cli('resume')).code, p.runs(), p.exists('b')], [0, 1, true])
    }),
  ])
})

test('a worker that answered while the CLI was stopped beats the time limit', { concurrency: true }, async (t) => {
  const workers = [{ action: 'claudeCli' }, { action: 'codexCli' }, { action: 'agent', model: 'openai:gpt-5' }]
  const check = (worker) => async (t) => {
    let answer
    const answered = new Promise((resolve) => (answer = resolve))
    const step = { ...worker, prompt: 'Go', tools: [], timeout: '20s', retries: 1 }
    const p = await agentProject(t, { replies: () => answered, files: { 'a.loop': loopFile({ step }) } })
    const { json } = await runFrozen(
      p,
      20_000,
      () => p.requests.length,
      () => answer('Done'),
    )
    assert.deepEqual([json.error, json.outputs.step, p.requests.length], [undefined, 'Done', 1])
  }
  await Promise.all(workers.map((worker) => t.test(worker.action, check(worker))))
})

test('work that a time limit cut short does not count, however it then ends', async (t) => {
  const actions = `export default { early: (ctx) => new Promise((resolve) => ctx.signal.addEventListener('abort', () => resolve('part'))) }`
  const p = await project(t, { files: { 'actions.mjs': actions } })
  for (const step of [shell("trap 'exit 0' TERM; sleep 600 & wait", { allowFailure: true }), { action: 'early' }]) {
    p.write('a.loop', loopFile({ group: { action: 'subloop', timeout: '1s', steps: [{ name: 'a', ...step }] } }))
    const { json } = await p.cli('run', 'a.loop', '--json', '--actions', 'actions.mjs')
    assert.equal(json.error, 'the step timed out after 1 s')
  }
})
