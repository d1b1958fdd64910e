// Generates plans, crashes each at every journal write, and checks that a resume ends as an unbroken run does.
// SIMULATED_PLANS sets how many.

import assert from 'node:assert/strict'
import fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { effect, Loop, loadLoop, waitFor } from '../../pkg-npm/dist/index.js'
import { project } from '../kit/index.mjs'
import { seeded } from '../kit/random.mjs'

const PLANS = Number(process.env.SIMULATED_PLANS ?? 25)

/** Steps whose results depend on earlier ones, but not on which of two concurrent steps ends first. */
function generate(seed) {
  const below = seeded(seed)
  let count = 0
  // `guarded` says that a failure here is absorbed before it can abort a sibling.
  function step(depth, visible, guarded) {
    const name = `s${count++}`
    const input = visible.length > 0 ? `{{${visible[below(visible.length)]}}}` : 'start'
    const kind = depth > 0 ? below(11) : below(5)
    if (kind === 0) return { name, action: 'set-variable', key: `${name}-key`, value: `${name}(${input})` }
    if (kind <= 4) {
      const fails = [{}, {}, { fail: 1, retries: 1 }, { fail: 99, onError: 'skip' }, guarded ? { failOn: 'b' } : {}][
        below(5)
      ]
      return { name, action: ['work', 'work', 'charge', 'ask'][kind - 1], input, pause: below(4), ...fails }
    }
    if (kind === 5) return { name, action: 'parallel', steps: [0, 1].map(() => step(depth - 1, visible, false)) }
    if (kind === 9) {
      const [then, otherwise] = [0, 1].map(() => steps(depth - 1, visible, guarded))
      return { name, action: 'if', condition: `${visible.at(-1) ?? 'false'} contains "s1"`, then, else: otherwise }
    }
    if (kind === 10) {
      const body = steps(depth - 1, visible, guarded)
      const last = { ...step(0, visible, false), if: `steps.${body[0].name}.ok` }
      return { name, action: 'while', until: '_index == 1', maxIterations: 2, steps: [...body, last] }
    }
    const skips = below(3) === 0 ? { onError: 'skip', retries: below(2) } : {}
    if (kind === 6) {
      const doomed = skips.onError ? [{ name: `s${count++}`, action: 'work', fail: 99 }] : []
      return {
        name,
        action: 'subloop',
        steps: [...steps(depth - 1, visible, guarded || !!skips.onError), ...doomed],
        ...skips,
      }
    }
    const [concurrency, continueOnError] = [1 + below(2), below(2) === 0]
    const body = steps(
      depth - 1,
      [...visible, 'item'],
      continueOnError || (concurrency === 1 && (guarded || !!skips.onError)),
    )
    return {
      name,
      action: 'each',
      items: ['a', 'b', 'a'].slice(below(2)),
      concurrency,
      continueOnError,
      steps: body,
      ...skips,
    }
  }
  function steps(depth, outer, guarded) {
    const visible = [...outer]
    return Array.from({ length: 1 + below(3) }, () => {
      const made = step(depth, visible, guarded)
      if (made.action !== 'parallel') visible.push(made.name)
      return made
    })
  }
  const top = [...steps(2, [], false), ...steps(1, [], false)]
  return `---\nname: sim\n---\n${top.map((made) => `## ${made.name}\n${JSON.stringify(made)}`).join('\n')}\n`
}

/** Runs to the end, answering every wait. `calls` gets the path of each step that runs and the key of each effect. */
async function finish(loopFile, checkpointFile, calls) {
  let path
  const tries = new Map()
  const act = (perform) => async (ctx, step) => {
    const [own, item] = [path, ctx.vars.item]
    calls.steps.push(own)
    for (let n = 0; n < step.pause; n++) await Promise.resolve()
    tries.set(own, (tries.get(own) ?? 0) + 1)
    if (tries.get(own) <= step.fail || (step.failOn && step.failOn === item)) throw new Error(`${own} failed`)
    const name = /\{\{(.*)\}\}/.exec(step.input)?.[1]
    return `${step.name}(${name === 'item' ? item : JSON.stringify(ctx.get(name))},${await perform(ctx, own)})`
  }
  const located = (action) => (ctx, step) => {
    ctx.emitLine('where')
    return action(ctx, step)
  }
  const actions = {
    work: located(act(() => '')),
    charge: located(
      act((ctx, key) => effect(ctx, 'receipt', () => calls.effects[calls.effects.push(key) - 1], { key })),
    ),
    ask: located(act((ctx, key) => waitFor(ctx, 'answer', null, { key }))),
  }
  let state
  const loop = loadLoop(loopFile, actions)
    .on('log', (event) => ({ path } = event))
    .on('loop:complete', () => tries.clear())
    .step('look', (ctx) => {
      // Which branch stored these last is a race.
      const { receipt: _, answer: __, ...rest } = ctx.snapshot()
      state = rest
    })
  for (let attempts = 0; ; attempts++) {
    assert.ok(attempts < 200, 'the run never stops suspending')
    const log = await loop.run({ quiet: true, resumeFrom: checkpointFile, keepCheckpointOnSuccess: true })
    if (log.status !== 'suspended')
      return { status: log.status, error: log.error, outputs: log.outputs, failedItems: log.failedItems, state }
    for (const key of log.waitingFor) Loop.deliver(checkpointFile, key, `yes ${key}`)
  }
}

test('a crash at any journal write changes nothing', async (t) => {
  const p = await project(t)
  // Syncing is all that this test would otherwise wait for.
  const { writeFileSync, fsyncSync, fdatasyncSync } = fs
  fs.fsyncSync = fs.fdatasyncSync = () => {}
  let onAppend
  fs.writeFileSync = (file, text, options) => {
    if (typeof file === 'number') onAppend?.(text)
    writeFileSync(file, text, options && { ...options, flush: false })
  }
  t.after(() => Object.assign(fs, { writeFileSync, fsyncSync, fdatasyncSync }))

  let crashes = 0
  for (let seed = 1; seed <= PLANS; seed++) {
    p.write('sim.loop', generate(seed))
    const file = p.path(`${seed}/run.json`)
    const journal = join(`${file}.run`, 'journal.jsonl')
    const calls = { steps: [], effects: [] }
    const moments = []
    onAppend = (next) => {
      const [document, lines] = [file, journal].map((name) => fs.readFileSync(name, 'utf8'))
      // The crash also tears the write that it interrupts.
      moments.push({ document, lines, torn: next.slice(0, next.length >> 1) })
    }
    const unbroken = await finish(p.path('sim.loop'), file, calls)
    onAppend = undefined
    assert.equal(unbroken.status, 'completed', `seed ${seed}: ${unbroken.error}`)
    assert.equal(new Set(calls.effects).size, calls.effects.length, `seed ${seed}`)

    for (const [moment, { document, lines, torn }] of moments.entries()) {
      const where = `seed ${seed}, write ${moment}`
      p.write(file, document)
      p.write(journal, lines + torn)
      const saved = JSON.parse(document)
      const records = [...saved.journal.records, ...lines.split('\n').filter(Boolean)].map(JSON.parse)
      if (records.some(({ path, status }) => path === 'look' && status === 'ok')) continue
      const again = { steps: [], effects: [] }
      assert.deepEqual(await finish(p.path('sim.loop'), file, again), unbroken, where)

      // Each time that a step finishes is one record, so more records than before means that one ran again.
      const finishes = (all) =>
        all.filter(({ kind, status }) => kind === 'action' && /ok|skipped/.test(status)).map(({ id }) => id)
      const ids = finishes(JSON.parse(p.read(file)).journal.records.map(JSON.parse))
      assert.equal(new Set(ids).size, ids.length, where)
      const charged = records.filter(({ record }) => record?.status === 'completed').map(({ key }) => key)
      const done = [
        ...charged,
        ...Object.keys(saved.effects).filter((key) => saved.effects[key].status === 'completed'),
      ]
      assert.deepEqual(
        again.effects.filter((key) => done.includes(key)),
        [],
        where,
      )
      assert.ok(again.steps.length <= calls.steps.length, where)
      crashes++
    }
  }
  t.diagnostic(`${crashes} crashes of ${PLANS} plans`)
  assert.ok(crashes > PLANS * 10)
})
