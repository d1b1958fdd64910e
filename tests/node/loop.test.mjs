// Loops built in JS.

import assert from 'node:assert/strict'
import { AsyncLocalStorage } from 'node:async_hooks'
import { getEventListeners } from 'node:events'
import { test } from 'node:test'
import { setTimeout as delay } from 'node:timers/promises'
import { Context, Emitter, each, Loop, NullSession, RetryPlugin, run, Session, sub } from '../../pkg-npm/dist/index.js'

const quiet = { quiet: true }
const statuses = (log) => log.steps.map((step) => step.status)
const fail = (message) => () => {
  throw new Error(message)
}
const aborted = (signal) => new Promise((resolve) => signal.addEventListener('abort', resolve))

function record(loop, ...names) {
  const events = []
  for (const name of names) loop.on(name, (event) => events.push({ name, ...event }))
  return events
}

test('steps share state and vars, and the log lists them', async () => {
  const kept = { big: true }
  let seen
  const log = await new Loop('demo')
    .defaults({ a: 'default', b: 'default' })
    .step('same', async (ctx) => ctx.set('kept', kept).set('n', 1))
    .step('same', (ctx) => {
      seen = [ctx.get('kept'), ctx.vars, ctx.has('same'), Object.keys(ctx.snapshot())]
    })
    .run({ ...quiet, session: new NullSession('s1'), vars: { a: 'run' } })
  assert.equal(seen[0], kept)
  assert.deepEqual(seen.slice(1), [{ a: 'run', b: 'default' }, false, ['kept', 'n']])
  assert.deepEqual([log.loop, log.session, log.status], ['demo', 's1', 'completed'])
  assert.deepEqual(log.steps, Array(2).fill({ name: 'same', status: 'ok' }))
  assert.ok(log.startedAt <= log.finishedAt)
})

test('a failure resolves the run, and the error keeps its identity', async () => {
  const error = new RangeError('boom')
  const told = []
  const loop = new Loop('demo').step('bad', () => Promise.reject(error)).step('never', fail('reached'))
  const events = record(loop, 'loop:start', 'step:start', 'step:error', 'loop:complete')
  const onError = (thrown, ctx, step) => {
    told.push(thrown, ctx instanceof Context, step)
    throw new Error('swallowed')
  }
  const log = await loop.run({ ...quiet, onError })
  assert.deepEqual([log.status, log.steps], ['failed', [{ name: 'bad', status: 'error', error: 'boom' }]])
  assert.deepEqual(told, [error, true, 'bad'])
  assert.deepEqual(
    events.map((event) => event.name),
    ['loop:start', 'step:start', 'step:error', 'loop:complete'],
  )
  assert.equal(events[2].error, error)
  assert.deepEqual([events[0].totalSteps, events[1].index, events[1].total, events[3].stepsCompleted], [2, 0, 2, 0])
})

test('anything that is thrown fails the step', async () => {
  const cycle = {}
  cycle.self = cycle
  for (const thrown of [undefined, null, 'text', 0, { code: 7 }, Symbol('s'), cycle, new Error()]) {
    const log = await run('demo', null, () => Promise.reject(thrown), quiet)
    assert.equal(log.status, 'failed')
    assert.notEqual(log.steps[0].error, '')
  }
})

test('after a failure come retries, plugins, onError and skip, in that order', async () => {
  const calls = []
  const loop = new Loop('demo')
    .use({ name: 'once', hooks: { onStepError: (_, step) => calls.push(`plugin ${step.name} ${step.index}`) === 3 } })
    .step('a', () => calls.push('try') && fail('x')(), { retries: 1, onError: () => calls.push('onError') })
    .step('b', fail('y'), { onError: fail('z'), skipOnError: true })
  const retries = record(loop, 'step:retry', 'step:skip')
  const log = await loop.run(quiet)
  assert.deepEqual(calls, ['try', 'try', 'plugin a 0', 'try', 'plugin a 0', 'onError', 'plugin b 1'])
  assert.deepEqual([log.status, ...statuses(log)], ['completed', 'recovered', 'skipped'])
  assert.deepEqual(
    retries.map((event) => event.plugin ?? event.reason),
    ['step.retries', 'once', 'error'],
  )
})

test('RetryPlugin counts tries for each step of each run', async () => {
  let tries = 0
  const loop = new Loop('demo').use(RetryPlugin({ delay: 1, retryIf: (error) => error.message !== 'fatal' }))
  loop.step('a', (ctx) => ++tries && fail(ctx.vars.error)())
  for (const [error, total] of [
    ['busy', 3],
    ['busy', 6],
    ['fatal', 7],
  ]) {
    assert.equal((await loop.run({ ...quiet, vars: { error } })).status, 'failed')
    assert.equal(tries, total)
  }
})

test('startAt and stopAt pick a range', async () => {
  const loop = new Loop('demo')
  for (const name of 'abcd') loop.step(name, () => {})
  const skips = record(loop, 'step:skip')
  assert.deepEqual(statuses(await loop.run({ ...quiet, startAt: 2, stopAt: 3 })), ['skipped', 'ok', 'ok', 'skipped'])
  assert.deepEqual(
    skips.map((event) => event.reason),
    ['range', 'range'],
  )
})

test('parallel stores keyed results, and waits for the branches that it aborts', async () => {
  const order = []
  const slow = async (ctx) => {
    await aborted(ctx.signal)
    await delay(20)
    order.push('slow ended')
  }
  const log = await new Loop('demo')
    .parallel('keyed', { a: () => 1, b: async () => 2 })
    .step('read', (ctx) => order.push(ctx.snapshot()))
    .parallel('list', [slow, fail('bad')])
    .on('step:error', () => order.push('reported'))
    .run(quiet)
  assert.deepEqual(order, [{ a: 1, b: 2 }, 'slow ended', 'reported'])
  assert.deepEqual([log.steps[2].error, log.failedStep], ['bad', 'list/1'])
})

test('each and sub run inside a step, and their events reach the outermost loop', async () => {
  const inner = new Loop('inner').step('say', async (ctx) => {
    ctx.log(`${ctx.vars.item}/${ctx.vars.subtype}/${ctx.vars.extra}`)
    await ctx.emit('custom', { from: 'inner' })
    if (ctx.vars.item === 'bad') throw new Error('no')
  })
  const innerEvents = record(inner, 'step:start')
  const items = ['a', { type: 't', subtypes: ['x', 'y'] }, 'bad']
  const outer = new Loop('outer').step('all', (ctx) =>
    each(ctx, items, (item) => sub(item, inner, { extra: 1 }), { continueOnError: true }),
  )
  const events = record(outer, 'log', 'custom', 'step:start', 'substep:start')
  const log = await outer.run(quiet)
  const named = (name, field) => events.filter((event) => event.name === name).map((event) => event[field])
  assert.deepEqual(named('log', 'message'), ['a/undefined/1', 't/x/1', 't/y/1', 'bad/undefined/1'])
  assert.deepEqual(named('step:start', 'step'), ['all'])
  assert.deepEqual(named('substep:start', 'path'), ['all[0]/say', 'all[1]/say', 'all[2]/say', 'all[3]/say'])
  assert.deepEqual([named('custom', 'from').length, innerEvents.length, log.failedItems], [4, 4, 1])
})

test('runWith throws, and works on a context made by hand', async () => {
  const state = new Map([['n', 1]])
  const ctx = new Context({ session: null, vars: { by: 2 }, state })
  await new Loop('add').step('add', (own) => own.set('n', own.get('n') + own.vars.by)).runWith(ctx)
  assert.equal(state.get('n'), 3)
  await assert.rejects(new Loop('bad').step('bad', fail('boom')).runWith(ctx), /boom/)
  await assert.rejects(each(ctx, [1], fail('item')), /item/)
})

test('a fork shares state unless it is isolated', () => {
  const ctx = new Context({ vars: { a: 1 } }).set('k', 'parent')
  const isolated = ctx.fork({ b: 2 }, undefined, { isolateState: true }).set('own', 1)
  ctx.fork({}).set('k', 'shared')
  assert.deepEqual([ctx.snapshot(), isolated.snapshot()], [{ k: 'shared' }, { k: 'parent', own: 1 }])
  assert.deepEqual([ctx.vars, isolated.vars], [{ a: 1 }, { a: 1, b: 2 }])
})

test('browser calls go to the session, and fail without one', async () => {
  class Page extends Session {
    async navigate(url) {
      this.url = url
    }
  }
  const page = new Page('p')
  await new Context({ session: page }).navigate('about:blank')
  assert.equal(page.url, 'about:blank')
  await assert.rejects(new Context({ session: page }).key('Enter'), /Page\.key\(\) is not implemented/)
  await assert.rejects(new Context({ session: null }).navigate('x'), /no session/)
})

test('listeners are awaited, and one that throws is logged', async (t) => {
  const logged = t.mock.method(console, 'error', () => {})
  const order = []
  const log = await new Loop('demo')
    .on('step:start', fail('sync'))
    .on('step:start', () => Promise.reject(new Error('async')))
    .on('step:start', () => delay(10).then(() => order.push('listener')))
    .step('a', () => order.push('step'))
    .run(quiet)
  assert.deepEqual([log.status, order, logged.mock.callCount()], ['completed', ['listener', 'step'], 2])
})

test('an emitter forgets a listener that is taken off', async () => {
  const emitter = new Emitter()
  const heard = []
  const listener = (data) => heard.push(data)
  await emitter.on('x', listener).emit('x', 1)
  await emitter.off('x', listener).emit('x', 2)
  assert.deepEqual([heard, emitter.hasListeners('x')], [[1], false])
})

test('progress goes to stdout unless the run is quiet', async (t) => {
  const printed = t.mock.method(console, 'log', () => {})
  const loop = new Loop('demo').step('a', (ctx) => ctx.log('100%s sure'))
  await loop.run(quiet)
  assert.equal(printed.mock.callCount(), 0)
  await loop.run()
  assert.match(printed.mock.calls.map((call) => call.arguments[0]).join('\n'), /100%s sure\n.*✓.* a /)
})

test('a timer can cancel work that never waits', async () => {
  const signal = AbortSignal.timeout(30)
  const forever = { name: 'forever', hooks: { onStepError: () => true } }
  const log = await new Loop('demo')
    .use(forever)
    .step('spin', fail('again'))
    .run({ ...quiet, signal })
  assert.equal(log.status, 'cancelled')
  assert.equal(getEventListeners(signal, 'abort').length, 0)
})

test('a cancel ends a retry delay, and a last step that returns early is no success', async () => {
  for (const [fn, options] of [
    [fail('x'), { retries: 1, retryDelay: 40 * 86_400_000 }],
    [(ctx) => aborted(ctx.signal), {}],
  ]) {
    const controller = new AbortController()
    setTimeout(() => controller.abort(), 20)
    const log = await new Loop('demo').step('a', fn, options).run({ ...quiet, signal: controller.signal })
    assert.equal(log.status, 'cancelled')
  }
})

test('each run keeps its own async context', async () => {
  const storage = new AsyncLocalStorage()
  const runs = ['a', 'b', 'c'].map((id) =>
    storage.run(id, async () => {
      const seen = new Set()
      const look = () => seen.add(storage.getStore())
      const loop = new Loop(id).on('step:complete', look)
      for (let n = 0; n < 20; n++) loop.step('look', async (ctx) => look() && each(ctx, [1, 2], async () => look()))
      await loop.run(quiet)
      return [...seen]
    }),
  )
  assert.deepEqual(await Promise.all(runs), [['a'], ['b'], ['c']])
})

test('a wrong argument is named', async () => {
  assert.throws(() => new Loop('demo').step('a'), /step "a" needs a function/)
  await assert.rejects(new Loop('demo').step('a', () => {}, { retryBackoff: 'expo' }).run(quiet), /exponential/)
  await assert.rejects(each({}, [], fail('x')), /must be the Context/)
})
