// Files, run through the JS API.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { loadLoop, runFile, Session, validateOutput } from '../../pkg-npm/dist/index.js'
import { project } from '../kit/index.mjs'

const quiet = { quiet: true }

async function file(t, steps, front = '') {
  const p = await project(t, { files: { 'a.loop': `---\nname: a\n${front}\n---\n${steps}\n` } })
  return p.path('a.loop')
}

async function logs(loop, options) {
  const lines = []
  const log = await loop.on('log', ({ message }) => lines.push(message)).run({ ...quiet, ...options })
  assert.equal(log.status, 'completed', JSON.stringify(log.steps))
  return lines
}

test('a custom action gets its step as written, and its result keeps its identity', async (t) => {
  const path = await file(t, '## make\naction: make\nsize: "{{n}}"\n## show\naction: log\nmessage: "{{make}}"')
  const made = { bytes: Buffer.from('abc'), list: [1, null] }
  let given
  let kept
  const make = (_, step) => {
    given = step
    return made
  }
  const loop = loadLoop(path, { make }).step('after', (ctx) => {
    kept = ctx.get('make')
  })
  assert.deepEqual(await logs(loop), ['{"bytes":"[binary 3 bytes]","list":[1,null]}'])
  assert.deepEqual(given, { name: 'make', action: 'make', size: '{{n}}' })
  assert.equal(kept, made)
})

test('names that objects have are ordinary names', async (t) => {
  const steps = [
    '## first\naction: log\nmessage: "{{__proto__}} {{constructor}}"',
    '## __proto__\naction: set-variable\nkey: toString\nvalue: {__proto__: x}',
    '## second\naction: log\nmessage: "{{__proto__}} {{toString.__proto__}}"',
  ]
  const path = await file(t, steps.join('\n'), 'vars: {__proto__: var}')
  const lines = ['unresolved {{constructor}}', 'var {{constructor}}', '{"__proto__":"x"} x']
  assert.deepEqual(await logs(loadLoop(path)), lines)
  assert.deepEqual(Object.keys((await runFile(path, null, quiet)).outputs), ['__proto__'])
})

test('numbers and dates reach text as written', async (t) => {
  const values = ['1.10', '007', '+15550100', '1234567890123456789', '2024-01-02', '5']
  const path = await file(
    t,
    `## e\naction: each\nitems: [${values}]\nsteps: [{name: l, action: log, message: "{{item}}"}]`,
  )
  assert.deepEqual(await logs(loadLoop(path)), values)
})

test('a custom action sees the item, and what it stores hides the item', async (t) => {
  const body = '[{name: up, action: up}, {name: l, action: log, message: "{{item}}"}]'
  const path = await file(t, `## e\naction: each\nitems: [a, b]\nsteps: ${body}`)
  const up = (ctx) => void ctx.set('item', `${ctx.vars.item.toUpperCase()}${ctx.vars._index}`)
  assert.deepEqual(await logs(loadLoop(path, { up })), ['A0', 'B1'])
})

test('each concurrent item gets a clone of the session, which is destroyed after it', async (t) => {
  const path = await file(
    t,
    '## e\naction: each\nitems: [a, b, c]\nconcurrency: 2\ncontinueOnError: true\nsteps: [{name: s, action: id}]',
  )
  const destroyed = []
  class Page extends Session {
    clone = async (lane) => new Page(lane)
    destroy = async () => destroyed.push(this.id)
  }
  const id = ({ session, vars }) => (vars.item === 'b' ? Promise.reject(new Error('no')) : session.id)
  const log = await runFile(path, new Page('main'), quiet, { id })
  assert.deepEqual([log.outputs.e, log.failedItems], [['e-0', null, 'e-2'], 1])
  assert.deepEqual(destroyed.sort(), ['e-0', 'e-1', 'e-2'])
})

test('a cancel stops a long each that never waits', async (t) => {
  const inner =
    '{name: inner, action: each, items: "{{list}}", steps: [{name: s, action: set-variable, key: k, value: v}]}'
  const path = await file(t, `## outer\naction: each\nitems: "{{list}}"\nconcurrency: 4\nsteps: [${inner}]`)
  const vars = { list: Array(100_000).fill(0) }
  assert.equal((await runFile(path, null, { ...quiet, vars, signal: AbortSignal.timeout(50) })).status, 'cancelled')
})

test('the deepest nesting fails the step and not the engine', async (t) => {
  const nest = (inner, levels) => (levels ? nest(`{name: p, action: parallel, steps: [${inner}]}`, levels - 1) : inner)
  const loop = (n) =>
    `---\nname: f\n---\n## p\naction: parallel\nsteps: [${nest(`{name: s, action: sub, loop: ${n + 1}.loop}`, 40)}]`
  const p = await project(t, { files: Object.fromEntries(Array.from({ length: 9 }, (_, n) => [`${n}.loop`, loop(n)])) })
  assert.equal((await runFile(p.path('0.loop'), null, quiet)).steps[0].error, 'steps nest more than 200 deep')
})

test('an invalid file throws with every problem', async (t) => {
  const path = await file(t, '## a\naction: lgo\n## b\naction: verify')
  assert.throws(() => loadLoop(path), /^Error: Invalid \.loop file \(a\):\n.*did you mean "log".*\n.*requires "assert"/)
  await assert.rejects(runFile(`${path}.missing`), /a\.loop\.missing/)
})

test('validateOutput uses JS regular expressions', () => {
  validateOutput('s', 'id: 42', { matches: '(?<=id: )\\d+$' })
  validateOutput('s', { a: 1 }, 'json')
  assert.throws(() => validateOutput('s', undefined, 'non-empty'), /Step "s": output contract failed — /)
  assert.throws(() => validateOutput('s', 'x', { contain: 'y' }), /did you mean "contains"/)
})

test('if the engine traps, its runs reject and the next call works', async (t) => {
  const p = await project(t)
  const { stdout } = await p.script(`
    import { Loop } from 'loop-sdk'
    const start = (fn) => new Loop('l').step('a', fn).step('b', () => {}).run({ quiet: true })
    const waiting = start(() => new Promise(() => {}))
    const { now } = Date
    const trapping = start(() => { Date.now = () => { Date.now = now; throw new WebAssembly.RuntimeError('unreachable') } })
    for (const { reason } of await Promise.allSettled([waiting, trapping])) console.log(reason.message.slice(0, 27))
    console.log((await start(() => {})).status)`)
  assert.equal(stdout, 'the loop-sdk engine crashed\nthe loop-sdk engine crashed\ncompleted\n')
})
