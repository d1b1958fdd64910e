// Ticks, the queue and restarts. The server is the real one, on a virtual clock.

import assert from 'node:assert/strict'
import { cpSync, rmSync } from 'node:fs'
import { test } from 'node:test'
import { isRunning, loopFile, project, until } from '../kit/index.mjs'
import { serve, setClock } from '../kit/server.mjs'

const [START, HOUR] = [Date.parse('2026-06-01T00:00Z'), 3_600_000]
const HOURLY = { kind: 'interval', everyMs: HOUR }
const shell = (run) => ({ action: 'shell', run })
const files = {
  'quick.loop': loopFile({ count: shell('echo >> count') }),
  // It goes on until the file "go" is there.
  'slow.loop': loopFile({
    pay: shell('echo >> paid'),
    hold: shell('echo $$ > pid; until [ -e go ]; do sleep 0.05; done'),
  }),
  'gate.loop': loopFile({ ask: { action: 'approve', message: 'Ship?' }, count: shell('echo >> count') }),
}

async function started(t, time = START, ...flags) {
  const p = await project(t, { files })
  setClock(p, time)
  return { p, ...(await serve(p, ...flags)) }
}
const statuses = async (loop, id) =>
  (await loop.runs({ id }))
    .map((run) => run.status)
    .reverse()
    .join(' ')
const reach = (loop, id, wanted) => until(async () => (await statuses(loop, id)) === wanted)
const pidOf = (p) => until(() => p.exists('pid') && Number(p.read('pid')))

/** Sets the clock, and waits until the server has dealt with each tick up to then. */
async function pass(p, loop, id, time) {
  setClock(p, time)
  await until(async () => !(Date.parse((await loop.get({ id })).nextRunAt) <= new Date(time).getTime()))
}

test('runs never overlap, skipped ticks are recorded, and maxRuns counts only runs', async (t) => {
  const { p, loop, client } = await started(t)
  const { id } = await loop.upsert({ name: 'a', file: 'slow.loop', trigger: HOURLY, maxRuns: 2 })
  for (const hours of [1, 2, 3]) await pass(p, loop, id, START + hours * HOUR)
  assert.deepEqual([await statuses(loop, id), (await loop.runs({ id }))[0].ticks], ['running skipped', 2])
  p.write('go', '')
  await reach(loop, id, 'completed skipped')
  await pass(p, loop, id, START + 4 * HOUR)
  await reach(loop, id, 'completed skipped completed')
  const { runCount, nextRunAt } = await loop.get({ id })
  assert.deepEqual([runCount, nextRunAt, p.read('paid')], [2, null, '\n\n'])
  assert.match((await client.run({ id })).error.data.message, /maxRuns/)
  assert.equal(Date.parse((await loop.update({ id, maxRuns: 3 })).nextRunAt), START + 5 * HOUR)
})

for (const [expression, from] of [
  ['30 1 * * *', '2026-11-01T04:00Z'],
  ['30 2 * * *', '2027-03-14T05:00Z'],
]) {
  test(`${expression} in New York fires once on ${from.slice(0, 10)}`, async (t) => {
    const { p, loop } = await started(t, from)
    const trigger = { kind: 'cron', expression, timezone: 'America/New_York' }
    const { id } = await loop.upsert({ name: 'a', file: 'quick.loop', trigger })
    for (let minutes = 10; minutes <= 6 * 60; minutes += 10)
      await pass(p, loop, id, Date.parse(from) + minutes * 60_000)
    await reach(loop, id, 'completed')
    const next = new Date((await loop.get({ id })).nextRunAt).toLocaleTimeString('en-GB', {
      timeZone: trigger.timezone,
    })
    assert.equal(next, `0${expression[3]}:30:00`)
  })
}

test('ten missed ticks are one run, and a second server is turned away', async (t) => {
  const { p, loop: before, stop } = await started(t)
  const { id } = await before.upsert({ name: 'a', file: 'quick.loop', trigger: HOURLY })
  await assert.rejects(serve(p), /is serving .* already/)
  await stop()
  setClock(p, START + 10.5 * HOUR)
  const { loop } = await serve(p)
  await reach(loop, id, 'completed')
  assert.deepEqual([Date.parse((await loop.get({ id })).nextRunAt), p.read('count')], [START + 11 * HOUR, '\n'])
})

test('a paused loop runs only by hand, and owes nothing when it goes on', async (t) => {
  const { p, loop } = await started(t)
  const { id } = await loop.upsert({ name: 'a', file: 'quick.loop', trigger: HOURLY })
  await loop.pause({ id })
  setClock(p, START + 5 * HOUR)
  await loop.run({ id })
  await reach(loop, id, 'completed')
  const { nextRunAt, runCount } = await loop.resume({ id })
  assert.deepEqual([Date.parse(nextRunAt), runCount], [START + 6 * HOUR, 1])
})

for (const [signal, victims] of [
  ['SIGKILL', 'the server'],
  ['SIGKILL', 'the server and the run'],
  ['SIGTERM', 'the server'],
]) {
  test(`after ${signal} to ${victims}, the run resumes, and no tick or count is lost or doubled`, async (t) => {
    const { p, loop: before, stop, pid: server } = await started(t)
    const { id } = await before.upsert({ name: 'a', file: 'slow.loop', trigger: HOURLY, maxRuns: 2 })
    await pass(p, before, id, START + HOUR)
    const pid = await pidOf(p)
    rmSync(p.path('pid'))
    if (victims !== 'the server') {
      process.kill(server, 'SIGSTOP')
      process.kill(Number((await p.exec('ps', ['-o', 'ppid=', '-p', String(pid)])).stdout), signal)
    }
    await stop(signal)
    if (victims === 'the server') await until(() => !isRunning(pid))

    const { loop } = await serve(p)
    await pidOf(p)
    assert.deepEqual([isRunning(pid), await statuses(loop, id)], [false, 'running'])
    p.write('go', '')
    await reach(loop, id, 'completed')
    assert.deepEqual([p.read('paid'), (await loop.get({ id })).runCount], ['\n', 1])
    await pass(p, loop, id, START + 2 * HOUR)
    await reach(loop, id, 'completed completed')
  })
}

test('runs past the limit wait their turn, and an abort ends those that run and those that wait', async (t) => {
  const { p, loop, settled } = await started(t, START, '--concurrency', '1')
  const slow = await loop.upsert({ name: 'slow', file: 'slow.loop' })
  const quick = await loop.upsert({ name: 'quick', file: 'quick.loop' })
  const [first, , other] = [
    await loop.run({ id: slow.id }),
    await loop.run({ id: slow.id }),
    await loop.run({ id: quick.id }),
  ]
  const pid = await pidOf(p)
  assert.deepEqual([await statuses(loop, slow.id), await statuses(loop, quick.id)], ['running queued', 'queued'])
  await loop.abort(slow)
  assert.deepEqual([await statuses(loop, slow.id), isRunning(pid)], ['cancelled cancelled', false])
  assert.equal((await settled(other)).status, 'completed')

  p.write('go', '')
  await loop.resumeRun({ runID: first.id })
  assert.deepEqual([(await settled(first)).status, p.read('paid')], ['completed', '\n'])
})

test('a run that passes its time limit, or whose process dies, fails and leaves nothing running', async (t) => {
  const { p, loop, settled } = await started(t)
  const { id } = await loop.upsert({ name: 'a', file: 'slow.loop' })
  const doomed = await loop.run({ id })
  const pid = await pidOf(p)
  process.kill(Number((await p.exec('ps', ['-o', 'ppid=', '-p', String(pid)])).stdout), 'SIGKILL')
  const died = await settled(doomed)
  assert.deepEqual([died.status, died.error, isRunning(pid)], ['failed', 'its process was ended by SIGKILL', false])
  assert.equal((await p.cli('runs', '--json')).json[0].status, 'failed')

  await loop.update({ id, timeoutMs: 300 })
  const late = await settled(await loop.run({ id }))
  assert.deepEqual([late.status, late.limitReached, late.error], ['failed', true, 'the loop timed out after 300 ms'])
})

test("a gate is answered through the API or the CLI, and both see each other's runs", async (t) => {
  const p = await project(t, { files })
  await p.cli('run', 'quick.loop')
  const { loop, client, settled } = await serve(p)
  const events = await loop.events()
  const { id } = await loop.upsert({ name: 'a', file: 'gate.loop' })
  const ask = async () => (await settled(await loop.run({ id }))).id

  const runID = await ask()
  const [{ askedAt, ...gate }] = await loop.approvals()
  assert.deepEqual(gate, { runID, loop: 'a', key: 'ask', question: 'Ship?' })
  await loop.approve({ runID })
  assert.equal((await client.approve({ runID })).error.name, 'ValidationError')
  const seen = []
  for await (const { run, event } of events) {
    if (run?.id === runID || event?.type === 'step:complete') seen.push(run?.status ?? event.path)
    if (run?.id === runID && run.status === 'completed') break
  }
  assert.deepEqual([...new Set(seen)], ['queued', 'running', 'suspended', 'ask', 'count', 'completed'])

  await loop.approve({ runID: await ask(), reject: true })
  assert.equal((await p.cli('approve', await ask())).code, 0)
  await ask()
  await loop.abort({ id })
  await p.cli('run', 'gate.loop')
  const [{ runID: fromCli }] = await loop.approvals()
  await settled(await loop.approve({ runID: fromCli }))

  const history = (await loop.recentRuns()).map((run) => [run.id, run.status])
  assert.deepEqual(
    history,
    (await p.cli('runs', '--json')).json.map((run) => [run.id, run.status]),
  )
  assert.equal(
    history.map(([, status]) => status).join(' '),
    'completed cancelled completed failed completed completed',
  )
  assert.deepEqual(
    (await loop.recentRuns({ limit: 2, before: history[1][0] })).map((run) => run.id),
    [history[2][0], history[3][0]],
  )
})

test('a database of version 1 opens whole', async (t) => {
  const p = await project(t)
  cpSync(new URL('../fixtures/server-1', import.meta.url), p.path('.loop/server'), { recursive: true })
  const { loop } = await serve(p)
  const [{ id, name, runCount, trigger, enabled }] = await loop.list()
  assert.deepEqual([name, runCount, trigger.timezone, enabled], ['nightly', 1, 'Europe/Paris', false])
  assert.equal((await loop.runs({ id }))[0].status, 'completed')
  assert.equal((await p.cli('token', 'list', '--json')).json[0].label, 'CI')
})
