// Effects, waits and approvals through the JS API.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setTimeout as delay } from 'node:timers/promises'
import {
  approveAction,
  Context,
  each,
  effect,
  Loop,
  loadLoop,
  WaitTimeoutError,
  waitFor,
} from '../../pkg-npm/dist/index.js'
import { durable, failing } from '../kit/durable.mjs'

test('effects inside each do not repeat when their step runs again', async (t) => {
  const { run, resume, ran, step, document } = await durable(t)
  const stop = failing(1)
  const send = async (ctx) => {
    if (ctx.vars.item === 'c') stop()
    return effect(ctx, 'send', (_, key) => ran.push(key), { key: ({ vars }) => `mail-${vars.item}` })
  }
  const loop = new Loop('l')
    .step('first', step('first'))
    .step('all', async (ctx) => ctx.set('sent', await each(ctx, ['a', 'b', 'c'], send)))
  await run(loop)
  const { name, status, result } = document().effects['mail-b']
  assert.deepEqual([name, status, result], ['send', 'completed', 3])
  await resume(loop, { keepCheckpointOnSuccess: true })
  assert.deepEqual(
    [ran, document().state.sent],
    [
      ['first', 'mail-a', 'mail-b', 'mail-c'],
      [2, 3, 4],
    ],
  )
})

test('with no key each item has its own effect, and one key acts once even at the same time', async () => {
  const keys = []
  const act = (ctx, options) => effect(ctx, 'act', async (_, key) => keys.push(key), options)
  await new Loop('l')
    .step('items', async (ctx) => {
      for (const batch of [[1, 2], [3]]) await each(ctx, batch, (item) => act(item))
    })
    .parallel('twice', [(ctx) => act(ctx, { key: 'k' }), (ctx) => act(ctx, { key: 'k' })])
    .run({ quiet: true })
  assert.deepEqual([new Set(keys).size, keys.length, keys.at(-1)], [4, 4, 'k'])
})

test('after a compensation, a resume acts again under a new key', async (t) => {
  const { run, resume, ran, document } = await durable(t)
  const act = (name, key) => [
    name,
    (_, used) => ran[ran.push(`${name} ${used}`) - 1],
    { key, compensate: (result, _, used) => ran.push(`undo ${result} ${used}`) },
  ]
  const loop = new Loop('l')
    .effect(...act('reserve', '9'))
    .effect(...act('charge', '1'))
    .step('ship', failing(2))
  await run(loop)
  await resume(loop, { compensateOnError: true })
  assert.deepEqual([document().effects[1].compensation.status, document().lastCompletedIndex], ['completed', -1])
  assert.equal((await resume(loop)).status, 'completed')
  assert.deepEqual(ran, ['reserve 9', 'charge 1', 'undo charge 1 1', 'undo reserve 9 9', 'reserve 9#2', 'charge 1#2'])
})

test('a compensation that failed is finished before the effect is had again', async (t) => {
  const { run, resume, ran } = await durable(t)
  const refund = failing(1)
  const compensate = (_result, _ctx, key) => refund(ran.push(`refund ${key}`))
  const loop = new Loop('l')
    .effect('charge', (_, key) => ran.push(key), { key: 'k', compensate })
    .step('ship', failing(1))
  await run(loop, { compensateOnError: true })
  await resume(loop)
  assert.deepEqual(ran, ['k', 'refund k', 'refund k', 'k#2'])
})

test('a wait dispatches once, and any payload releases it', async (t) => {
  for (const payload of [false, null, { bytes: Buffer.from('x') }]) {
    const { run, resume, ran, file, document } = await durable(t)
    const loop = new Loop('l')
      .suspend('answer', (_, key) => ran.push(key), { key: 'job' }, { retries: 3, skipOnError: true })
      .step('use', (ctx) => ran.push(ctx.get('answer')))
      .on('loop:suspend', ({ step, key }) => ran.push(`${step} ${key} ${document().waits.job.status}`))
    const log = await run(loop)
    assert.deepEqual(
      [log.status, log.waitingFor, log.steps, (await resume(loop)).status],
      ['suspended', ['job'], [], 'suspended'],
    )
    Loop.deliver(file, 'job', payload)
    assert.equal(document().waits.job.status, 'delivered')
    assert.equal((await resume(loop)).status, 'completed')
    assert.deepEqual(ran, ['job', 'answer job pending', 'answer job pending', payload])
  }
})

test('a wait suspends from inside continueOnError and from a retry', async (t) => {
  const first = failing(1)
  for (const [fn, options] of [
    [(ctx) => each(ctx, [1, 2], (item) => waitFor(item, 'w'), { continueOnError: true })],
    [(ctx) => first() ?? waitFor(ctx, 'w'), { retries: 5 }],
  ]) {
    const log = await (await durable(t)).run(new Loop('l').step('a', fn, options))
    assert.deepEqual([log.status, log.failedItems, log.waitingFor.length], ['suspended', 0, 1])
  }
})

test('five items under one key take five deliveries, and each acts once', async (t) => {
  const { options, ran } = await durable(t)
  const item = async (ctx) => {
    const answer = await waitFor(ctx, 'ok', null, { key: 'approval' })
    await effect(ctx, 'act', () => ran.push(`${ctx.vars.item}${answer}`))
  }
  let handle = new Loop('l').step('all', (ctx) => each(ctx, [...'abcde'], item)).runBackground(options)
  for (let payload = 1; payload <= 5; payload++) {
    assert.equal((await handle.wait()).status, 'suspended')
    handle = handle.resume({ key: 'approval', payload })
  }
  assert.deepEqual([(await handle.wait()).status, ran], ['completed', ['a1', 'b2', 'c3', 'd4', 'e5']])
})

test('two gates in parallel need both answers, and the work beside them is kept', async (t) => {
  const { run, resume, ran, step, file } = await durable(t)
  const work = step('work', (ctx) => delay(20, 'done', { signal: ctx.signal }))
  const loop = new Loop('l').parallel('gates', { a: (ctx) => waitFor(ctx, 'a'), b: (ctx) => waitFor(ctx, 'b'), work })
  assert.deepEqual((await run(loop)).waitingFor, ['a', 'b'])
  Loop.deliver(file, 'a', 1)
  assert.deepEqual((await resume(loop)).waitingFor, ['b'])
  Loop.deliver(file, 'b', 2)
  await resume(loop.step('look', (ctx) => ran.push(ctx.snapshot())))
  assert.deepEqual(ran, ['work', { a: 1, b: 2, work: 'done' }])
})

test('a delivery that comes during the dispatch, or just after it, is kept', async (t) => {
  const during = await durable(t)
  const quick = new Loop('l').suspend('w', (_, key) => Loop.deliver(during.file, key, 'early'))
  assert.equal((await during.run(quick)).status, 'completed')

  const { run, resume, file } = await durable(t)
  const late = new Loop('l').suspend('w', null).on('loop:suspend', ({ key }) => Loop.deliver(file, key, 'late'))
  assert.deepEqual([(await run(late)).status, (await resume(late)).status], ['suspended', 'completed'])
  assert.throws(() => Loop.deliver(file, 'w', 1), /there is no checkpoint/)
})

test('a resume after the timeout fails, unless the delivery came in time', async (t) => {
  const { run, resume, document, p, file } = await durable(t)
  let error
  const loop = new Loop('l').suspend('w', null, { timeout: 60_000 }).on('step:error', (event) => ({ error } = event))
  await run(loop)
  const wait = { ...document().waits.w, startedAt: '2020-01-01T00:00:00Z' }
  p.write(file, { ...document(), waits: { w: wait } })
  assert.match((await resume(loop)).steps[0].error, /timed out/)
  assert.ok(error instanceof WaitTimeoutError)
  p.write(file, { ...document(), waits: { w: { ...wait, status: 'delivered', deliveredAt: '2020-01-01T00:00:30Z' } } })
  assert.equal((await resume(loop)).status, 'completed')
})

test('with nowhere to save, a wait rejects the run and dispatches nothing', async () => {
  const never = () => assert.fail('ran')
  await assert.rejects(
    new Loop('l').step('a', never).suspend('w', never).run({ quiet: true }),
    /requires checkpointFile/,
  )
  await assert.rejects(
    new Loop('l').step('a', (ctx) => waitFor(ctx, 'w', never)).run({ quiet: true }),
    /requires checkpointFile/,
  )
})

test('a context made by hand saves a checkpoint that a loop can resume', async (t) => {
  const { resume, ran, file, document } = await durable(t)
  const charge = (ctx) => effect(ctx, 'charge', () => ran.push(document().effects.charge.status))
  await charge(new Context({ checkpointFile: file }))
  await resume(new Loop('l').step('a', charge))
  assert.deepEqual(ran, ['started'])
})

test('only a yes opens a gate, and after a no it asks again', async (t) => {
  const { run, resume, file, p } = await durable(t)
  p.write('a.loop', '---\nname: l\nvars: {v: 2}\n---\n## gate\naction: approve\nmessage: Ship v{{v}}?')
  const loop = loadLoop(p.path('a.loop'), { approve: approveAction })
  await run(loop)
  for (const payload of [false, 'no', undefined]) {
    Loop.deliver(file, 'gate', payload)
    assert.equal((await resume(loop)).error, 'rejected: Ship v2?')
    assert.equal((await resume(loop)).status, 'suspended')
  }
  Loop.deliver(file, 'gate', { approved: true })
  assert.deepEqual((await resume(loop)).outputs, { gate: 'approved' })
})

test('a default key follows its item when the list changes before a resume', async (t) => {
  const { run, resume, ran } = await durable(t)
  const [lists, stop] = [[['a'], ['b', 'a']], failing(1)]
  const pay = (item) => effect(item, 'pay', () => ran.push(item.vars.item))
  const loop = new Loop('l').step('all', async (ctx) => stop(await each(ctx, lists.shift(), pay)))
  await run(loop)
  await resume(loop)
  assert.deepEqual(ran, ['a', 'b'])
})

test('an effect whose result cannot be saved still happens once, and can be undone', async (t) => {
  for (const [compensateOnError, expected] of [
    [false, ['k']],
    [true, ['k', 10n, 'k#2']],
  ]) {
    const { run, resume, ran } = await durable(t)
    const loop = new Loop('l').effect('charge', (_, key) => ran.push(key) && { id: 10n }, {
      key: 'k',
      compensate: ({ id }) => ran.push(id),
    })
    assert.match((await run(loop, { compensateOnError })).error, /the result of the effect "charge" cannot be saved/)
    await resume(loop)
    assert.deepEqual(ran, expected)
  }
})

test('a compensation reruns the steps that used the result, and no others', async (t) => {
  const { run, resume, ran, step } = await durable(t)
  const loop = new Loop('l')
    .effect('charge', (_, key) => key, { compensate: () => {} })
    .step('invoice', (ctx) => ctx.set('invoice', `for ${ctx.get('charge')}`))
    .step('other', step('other'))
    .step('mail', (ctx) => ran.push(ctx.get('invoice')))
    .step('ship', failing(1))
  await run(loop, { compensateOnError: true })
  await resume(loop)
  assert.deepEqual(ran, ['other', 'for charge', 'for charge#2'])
})

test("a wait that was edited out of the document is made again, and another loop's is not overwritten", async (t) => {
  const { run, resume, ran, step, p, file, document } = await durable(t)
  const loop = new Loop('l').suspend('w', step('dispatch')).step('stop', failing(9))
  await run(loop)
  await assert.rejects(run(new Loop('other').step('a', () => {})), /waits of another loop, "l"/)
  Loop.deliver(file, 'w', 1)
  await resume(loop)
  p.write(file, { ...document(), lastCompletedIndex: -1, waits: {} })
  assert.deepEqual([(await resume(loop)).status, ran], ['suspended', ['dispatch', 'dispatch']])
})
