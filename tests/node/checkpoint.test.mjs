// Checkpoints, and runs in the background.

import assert from 'node:assert/strict'
import { cpSync, readdirSync, rmSync, statSync } from 'node:fs'
import { test } from 'node:test'
import { setTimeout as delay } from 'node:timers/promises'
import { checkpointExists, deleteCheckpoint, effect, Loop, loadLoop } from '../../pkg-npm/dist/index.js'
import { durable, failing } from '../kit/durable.mjs'
import { until } from '../kit/index.mjs'

const statuses = (log) => log.steps.map((step) => step.status)

test('finished steps run once over any number of resumes, skipped and recovered ones too', async (t) => {
  const { run, resume, ran, step, document, file, p } = await durable(t)
  const loop = new Loop('l')
    .step(
      'a',
      step('a', (ctx) => ctx.set('n', 1)),
    )
    .step('a', step('skipped', failing(9)), { skipOnError: true })
    .step('b', step('recovered', failing(9)), { onError: (_, ctx) => ctx.set('mended', true) })
    .step('c', step('c', failing(2)))
    .step('d', (ctx) => ran.push(ctx.snapshot()))
  const events = []
  loop
    .on('step:skip', ({ reason }) => events.push(reason))
    .on('checkpoint:saved', (saved) => events.push(saved.completedCount))

  assert.equal((await run(loop)).status, 'failed')
  const { loop: name, completedSteps, lastCompletedIndex, state } = document()
  assert.deepEqual([name, completedSteps, lastCompletedIndex, state], ['l', ['a', 'a', 'b'], 2, { n: 1, mended: true }])
  assert.deepEqual([readdirSync(p.dir), statSync(file).mode & 0o777], [['run.json'], 0o600])
  assert.equal((await resume(loop)).status, 'failed')
  events.length = 0
  const log = await resume(loop)
  assert.deepEqual([log.resumedFrom, ...statuses(log)], [file, 'skipped', 'skipped', 'skipped', 'ok', 'ok'])
  assert.deepEqual(events, ['checkpoint', 'checkpoint', 'checkpoint', 4, 5])
  assert.deepEqual(ran, ['a', 'skipped', 'recovered', 'c', 'c', 'c', { n: 1, mended: true }])
  assert.deepEqual(readdirSync(p.dir), [])
})

test('a step inserted above finished ones runs, and they do not', async (t) => {
  const { run, resume, ran, step } = await durable(t)
  await run(new Loop('l').step('pay', step('pay')).step('end', failing(1)))
  await resume(new Loop('l').step('new', step('new')).step('pay', step('pay')).step('end', step('end')))
  assert.deepEqual(ran, ['pay', 'new', 'end'])
})

test("another loop's checkpoint, a damaged one and a newer one are refused and left alone", async (t) => {
  const { run, resume, document, p, file } = await durable(t)
  await run(new Loop('other').step('a', failing(1)))
  const saved = document()
  for (const [content, refusal] of [
    [saved, /another loop, "other"/],
    ['{"loop": "l", "lastCompl', /run\.json is not a checkpoint/],
    [{ loop: 'l', lastCompletedIndex: '1' }, /"lastCompletedIndex" must be a whole number/],
    [{ ...saved, loop: 'l', journal: { ...saved.journal, format: 99 } }, /format 99.*Upgrade/],
  ]) {
    p.write(file, content)
    const before = p.read(file)
    await assert.rejects(resume(new Loop('l').step('a', () => assert.fail('ran'))), refusal)
    assert.deepEqual([p.read(file), readdirSync(p.dir)], [before, ['run.json']])
  }
})

test('a checkpoint of 0.7.1 resumes by position', async (t) => {
  const { resume, ran, step, p, file } = await durable(t)
  const state = { shot: { type: 'Buffer', data: [1, 2] }, n: 5 }
  p.write(file, {
    loop: '',
    session: 's',
    savedAt: '',
    completedSteps: [],
    lastCompletedIndex: 0,
    state,
    effects: {},
    waits: {},
  })
  const loop = new Loop('l')
    .step('a', step('a'))
    .step('b', step('b'))
    .step('c', failing(1))
    .step('d', (ctx) => ran.push(ctx.snapshot()))
  await resume(loop)
  await resume(loop)
  assert.deepEqual(ran, ['b', { shot: Buffer.from([1, 2]), n: 5 }])
})

test("edits to a stopped run's document count", async (t) => {
  const { run, resume, ran, step, document, p, file } = await durable(t)
  const check = (ctx) => {
    ran.push(ctx.snapshot())
    ctx.set('own', 'bad')
    throw new Error('no')
  }
  const loop = new Loop('l')
    .step(
      'a',
      step('a', (ctx) => ctx.set('x', 1).set('gone', 1)),
    )
    .step('b', step('b'))
    .step('c', check)
  await run(loop)
  p.write(file, { ...document(), state: { x: 2, own: 'good', added: 3 } })
  await resume(loop)
  await resume(loop)
  assert.deepEqual(ran.splice(0).slice(3), [
    { x: 2, own: 'good', added: 3 },
    { x: 2, own: 'bad', added: 3 },
  ])
  p.write(file, { ...document(), lastCompletedIndex: 0 })
  await resume(loop)
  assert.deepEqual(ran, ['b', { x: 2, own: 'bad', added: 3 }])
})

test('vars are kept, and a resume with no checkpointFile goes on saving where it read', async (t) => {
  const { run, ran, file } = await durable(t)
  const [b, c] = [failing(1), failing(1)]
  const loop = new Loop('l')
    .defaults({ env: 'prod' })
    .step('b', (ctx) => b(ran.push(ctx.vars.env)))
    .step('c', c)
  await run(loop, { vars: { env: 'staging', client: { id: 1n } } })
  await loop.run({ quiet: true, resumeFrom: file })
  assert.equal((await loop.run({ quiet: true, resumeFrom: file, keepCheckpointOnSuccess: true })).status, 'completed')
  assert.deepEqual([ran, checkpointExists(file)], [['staging', 'staging'], true])
  deleteCheckpoint(file)
  assert.deepEqual(statuses(await loop.run({ quiet: true, resumeFrom: file })), ['ok', 'ok'])
})

test('values come back as they were, with changes made in place', async (t) => {
  const { run, resume, ran, p, file } = await durable(t)
  const values = () => ({
    shot: Buffer.from([0, 255, 7]),
    odd: { $loop: 'map', type: 'Buffer', data: [1], inner: new Map([[1, new Set([new Uint8Array([9])])]]) },
    text: '\ud800 \n',
    nothing: undefined,
    best: Number.POSITIVE_INFINITY,
  })
  let held
  const loop = new Loop('l')
    .step('set', (ctx) => {
      held = []
      for (const [key, value] of Object.entries({ ...values(), list: [], held })) ctx.set(key, value)
    })
    .step('push', (ctx) => ctx.get('list').push('read') + held.push('closure'))
    .step('crash', () => cpSync(p.dir, p.tmp, { recursive: true }))
    .step('stop', failing(1))
    .step('look', (ctx) => ran.push(ctx.snapshot()))
  await run(loop)
  await resume(loop)
  cpSync(p.tmp, p.dir, { recursive: true, filter: (path) => !path.includes('lock-') })
  assert.ok(checkpointExists(file))
  await resume(loop)
  assert.deepEqual(ran, [
    { ...values(), list: ['read'], held: ['closure'] },
    { ...values(), list: ['read'], held: [] },
  ])
})

test('a value that cannot be saved fails its step, by name', async (t) => {
  const cycle = {}
  cycle.self = cycle
  for (const value of [{ id: 1n }, cycle]) {
    const { run, document } = await durable(t)
    const log = await run(
      new Loop('l').step('a', (ctx) => ctx.set('fine', 1)).step('b', (ctx) => ctx.set('bad', value)),
    )
    assert.match(log.steps[1].error, /^the value of "bad" cannot be saved: /)
    assert.deepEqual([log.status, document().state], ['failed', { fine: 1 }])
  }
})

test('a list that grows costs the journal its growth', async (t) => {
  const { run, resume, ran, file } = await durable(t)
  const loop = new Loop('l').step('start', (ctx) => ctx.set('list', []))
  const line = (n) => `${n}`.repeat(300)
  for (let n = 0; n < 200; n++) loop.step('push', (ctx) => ctx.get('list').push(line(n)))
  await run(loop.step('stop', failing(1)).step('look', (ctx) => ran.push(...ctx.get('list'))))
  await resume(loop, { keepCheckpointOnSuccess: true })
  assert.deepEqual(
    ran,
    Array.from({ length: 200 }, (_, n) => line(n)),
  )
  assert.ok(statSync(file).size < 4 * ran.join('').length)
})

test('saveCheckpoint keeps progress inside a step', async (t) => {
  const { resume, ran, p } = await durable(t)
  await p.script(`import { Loop } from 'loop-sdk'
    await new Loop('l').step('a', async (ctx) => {
      await ctx.set('page', 7).saveCheckpoint()
      process.kill(process.pid, 'SIGKILL')
    }).run({ checkpointFile: 'run.json' })`)
  await resume(new Loop('l').step('a', (ctx) => ran.push(ctx.get('page'))))
  assert.deepEqual([ran, readdirSync(p.dir)], [[7], []])
})

test('of two resumes at once, one is refused', async (t) => {
  const { run, resume, ran, step } = await durable(t)
  const loop = new Loop('l').step('a', failing(1)).step(
    'b',
    step('b', () => delay(20)),
  )
  await run(loop)
  const [first, second] = await Promise.allSettled([resume(loop), resume(loop)])
  assert.deepEqual([first.value.status, ran], ['completed', ['b']])
  assert.match(second.reason.message, /already going on/)
})

test('pause then resume at once runs no step twice', async (t) => {
  const { options, ran, step } = await durable(t)
  const loop = new Loop('l')
    .step(
      'a',
      step('a', () => delay(30)),
    )
    .step('b', step('b'))
  const handle = loop.runBackground(options)
  assert.throws(() => handle.resume(), /Cannot resume/)
  await until(() => ran.length > 0)
  handle.pause()
  const next = handle.resume()
  assert.throws(() => handle.resume(), /Cannot resume/)
  assert.deepEqual(
    [(await next.wait()).status, handle.status, next.status, ran],
    ['completed', 'paused', 'completed', ['a', 'b']],
  )
})

test('a pause lets concurrent items end, never compensates, and the resume does the rest', async (t) => {
  const { options, ran, p } = await durable(t)
  p.write(
    'a.loop',
    '---\nname: l\n---\n## e\naction: each\nitems: [1, 2, 3, 4, 5, 6]\nconcurrency: 2\nsteps: [{name: w, action: work}]',
  )
  const work = async (ctx) => {
    if (ctx.vars.item === 3) handle.pause()
    await effect(ctx, 'charge', () => delay(5), { compensate: () => assert.fail('compensated') })
    return ran[ran.push(ctx.vars.item) - 1]
  }
  const handle = loadLoop(p.path('a.loop'), { work }).runBackground({ ...options, compensateOnError: true })
  await handle.wait()
  assert.deepEqual([handle.status, ran.length < 6, ran.includes(3)], ['paused', true, true])
  assert.deepEqual((await handle.resume().wait()).outputs.e, [1, 2, 3, 4, 5, 6])
  assert.equal(ran.length, 6)
})

test('background runs started together each get an id, a checkpoint and a log', async (t) => {
  const { p } = await durable(t)
  const { json } = await p.script(`import { Loop } from 'loop-sdk'
    Date.now = () => 1
    const loop = new Loop('my loop').step('a', () => {}).step('b', (ctx) => new Promise((end) => ctx.signal.onabort = end))
    const handles = [1, 2, 3, 4].map(() => loop.runBackground({ quiet: true, logDir: 'logs' }))
    await new Promise((end) => setTimeout(end, 50))
    for (const handle of handles) handle.cancel()
    await Promise.all(handles.map((handle) => handle.wait()))
    const all = await Loop.runAll([{ loop: new Loop('x'), quiet: true }, { loop: new Loop('y'), quiet: true }])
    console.log(JSON.stringify([handles.map(({ id, status }) => id + ' ' + status), all.map((log) => log.loop)]))`)
  assert.deepEqual(
    readdirSync(p.path('.loop')).map((name) => name.replace('.checkpoint.json', ' cancelled')),
    json[0].sort(),
  )
  assert.deepEqual([new Set(json[0]).size, readdirSync(p.path('logs')).length, json[1]], [4, 4, ['x', 'y']])
})

test('the log file says running while the run lasts, and then holds the log with times', async (t) => {
  const { p } = await durable(t)
  const read = () => JSON.parse(p.read(`logs/${readdirSync(p.path('logs'))[0]}`))
  let during
  const look = () => {
    during = read()
  }
  await new Loop('l')
    .step('a', () => {})
    .step('b', look)
    .step('c', failing(1))
    .run({ quiet: true, logDir: p.path('logs') })
  assert.deepEqual([during.status, ...statuses(during)], ['running', 'ok', 'running'])
  const after = read()
  assert.deepEqual([after.status, ...statuses(after), after.steps[2].error], ['failed', 'ok', 'ok', 'error', 'not yet'])
  assert.ok(after.steps.every((step) => step.startedAt <= step.finishedAt))
})

test('a step that returns early on its signal runs again, and one that ignores it does not', async (t) => {
  const { run, resume, ran, step } = await durable(t)
  const stop = failing(1)
  const loop = new Loop('l').parallel('p', {
    watches: step('watches', (ctx) => delay(20, 'whole', { signal: ctx.signal }).catch(() => 'partial')),
    ignores: step('ignores', () => delay(20, 'whole')),
    fails: () => delay(1).then(stop),
  })
  await run(loop)
  await resume(loop.step('look', (ctx) => ran.push(ctx.snapshot())))
  assert.deepEqual(ran, ['watches', 'ignores', 'watches', { watches: 'whole', ignores: 'whole' }])
})

test('a run whose directory is deleted under it still leaves its checkpoint', async (t) => {
  const { ran, step, p } = await durable(t)
  const options = { quiet: true, resumeFrom: p.path('cp/run.json') }
  const loop = new Loop('l')
    .step('a', step('a'))
    .step('clean', () => rmSync(p.path('cp'), { recursive: true }))
    .step('b', failing(1))
  await loop.run(options)
  assert.deepEqual([(await loop.run(options)).status, ran], ['completed', ['a']])
})
