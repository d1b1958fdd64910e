// Runs and projects that go wrong under the server.

import assert from 'node:assert/strict'
import { renameSync, rmSync, symlinkSync } from 'node:fs'
import { describe, test } from 'node:test'
import { createClient } from '../../pkg-npm/dist/client.js'
import { isRunning, loopFile, project, until } from '../kit/index.mjs'
import { serve } from '../kit/server.mjs'

const shell = (run) => ({ action: 'shell', run })
const HOLD = 'until [ -e ~/go ]; do sleep 0.05; done'
const PAY_AND_HOLD = loopFile({ pay: shell('echo >> ~/paid'), hold: shell(`touch ~/holding; ${HOLD}`) })
const GATE = { action: 'approve', message: 'Ship?' }

/** A server with a run of one custom action, whose body is `source`. */
async function acting(t, source, definition) {
  const actions = `import { spawn } from 'node:child_process'
    import { existsSync, writeFileSync } from 'node:fs'
    export default { async act() { ${source} } }`
  const p = await project(t, { files: { 'actions.mjs': actions, 'a.loop': loopFile({ a: { action: 'act' } }) } })
  const server = await serve(p, '--actions', 'actions.mjs')
  const { id } = await server.loop.upsert({ name: 'a', file: 'a.loop', ...definition })
  return { p, run: await server.loop.run({ id }), ...server }
}

/** A server with a loop in the project `other`. */
async function elsewhere(t, text) {
  const p = await project(t, { files: { 'other/a.loop': text } })
  const server = await serve(p)
  const other = createClient({ baseUrl: server.url, token: server.token, directory: p.path('other') }).loop
  const { id } = (await other.upsert({ name: 'a', file: 'a.loop' })).data
  return { p, run: await server.loop.run({ id }), ...server }
}

describe('an action that ignores its signal', { concurrency: true }, () => {
  const DEAF = `if (existsSync('pid')) return
    writeFileSync('pid', String(process.pid))
    await new Promise((resolve) => setTimeout(resolve, 90_000))`
  const pidOf = (p) => until(() => p.exists('pid') && Number(p.read('pid')))

  test('does not outlast timeoutMs', async (t) => {
    const { p, run, settled } = await acting(t, DEAF, { timeoutMs: 2000 })
    const { status, error, limitReached } = await settled(run)
    assert.deepEqual([status, limitReached, isRunning(await pidOf(p))], ['failed', true, false])
    assert.match(error, /timed out after 2000 ms/)
  })

  test('does not outlast its server', async (t) => {
    const { p, run, stop } = await acting(t, DEAF)
    await pidOf(p)
    await stop('SIGKILL')
    assert.equal((await (await serve(p, '--actions', 'actions.mjs')).settled(run)).status, 'completed')
  })
})

test("a process that keeps a run's output open does not keep the run going", async (t) => {
  const { p, run, settled } = await acting(
    t,
    `writeFileSync('pid', String(spawn('sleep', ['90'], { stdio: 'inherit' }).pid))`,
  )
  assert.equal((await settled(run).finally(() => process.kill(Number(p.read('pid'))))).status, 'completed')
})

test('what an action prints cannot bring the server down', async (t) => {
  const deep = `'{"type":"x","a":' + '['.repeat(50_000) + ']'.repeat(50_000) + '}\\n'`
  const { run, settled } = await acting(t, `process.stdout.write('{"type":"usage"}\\n' + ${deep})`)
  const { status, costUsd } = await settled(run)
  assert.deepEqual([status, costUsd], ['completed', 0])
})

test('a run whose process exits in silence says so', async (t) => {
  const { run, settled } = await acting(t, 'process.exit(0)')
  const { status, error } = await settled(run)
  assert.deepEqual([status, error], ['failed', 'its process exited with 0, and its journal does not say how it ended'])
})

test('a project that is moved during a run is not made again, and its run is not paid for again', async (t) => {
  const { p, run, loop, settled } = await elsewhere(t, PAY_AND_HOLD)
  await until(() => p.exists('~/holding'))
  renameSync(p.path('other'), p.path('moved'))
  p.write('~/go', '')
  assert.deepEqual([(await settled(run)).status, p.exists('other')], ['failed', false])
  const next = await settled(await loop.run({ id: run.loopID }))
  assert.deepEqual([next.status, p.exists('other'), p.read('~/paid')], ['failed', false, '\n'])
})

test('a run whose journal has gone is not started afresh', async (t) => {
  const { p, run, stop } = await elsewhere(t, PAY_AND_HOLD)
  await until(() => p.exists('~/holding'))
  await stop()
  rmSync(p.path('other/.loop'), { recursive: true })
  p.write('~/go', '')
  const { status, error } = await (await serve(p)).settled(run)
  assert.deepEqual([status, p.read('~/paid')], ['failed', '\n'])
  assert.match(error, /journal is gone/)
})

test('a run at a gate still waits when its project comes back', async (t) => {
  const { p, run, loop, settled } = await elsewhere(t, loopFile({ ask: GATE }))
  await settled(run)
  renameSync(p.path('other'), p.path('moved'))
  await loop.recentRuns()
  renameSync(p.path('moved'), p.path('other'))
  assert.equal((await settled(await loop.approve({ runID: run.id }))).status, 'completed')
})

test('a project that cannot be read does not hide the others', async (t) => {
  const { p, run, loop, settled } = await elsewhere(t, loopFile({ ask: GATE }))
  await settled(run)
  rmSync(p.path('other/.loop'), { recursive: true })
  symlinkSync('.loop', p.path('other/.loop'))
  p.write('a.loop', loopFile({ a: shell('true') }))
  const { id } = (await p.cli('run', 'a.loop', '--json')).json
  assert.deepEqual(
    (await loop.recentRuns()).map((it) => it.id),
    [id, run.id],
  )
})

test('an answer that comes too late for its gate is not forgotten, whoever gave it', async (t) => {
  const steps = [
    { name: 'ask', ...GATE },
    { name: 'hold', ...shell(HOLD) },
  ]
  const p = await project(t, { files: { 'a.loop': loopFile({ both: { action: 'parallel', steps } }) } })
  const { loop } = await serve(p)
  const { id } = await loop.upsert({ name: 'a', file: 'a.loop' })
  const { id: runID } = await loop.run({ id })
  await until(async () => (await loop.approvals()).length > 0)
  assert.equal((await p.cli('approve', runID)).code, 0)
  p.write('~/go', '')
  await until(async () => (await loop.getRun({ runID })).status === 'completed')
})

test('only the exact name of a switch is a route', async (t) => {
  const { run, url, token } = await elsewhere(t, loopFile({ a: shell('true') }))
  for (const name of ['resumed', 'pauses', 'untoggle']) {
    const headers = { authorization: `Bearer ${token}` }
    assert.equal((await fetch(`${url}/loop/${run.loopID}/${name}`, { method: 'POST', headers })).status, 404, name)
  }
})
