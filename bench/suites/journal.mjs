// Saving a run, and resuming one.

import { renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Loop } from '../../pkg-npm/dist/index.js'
import { completed, directory, microseconds, report } from '../measure.mjs'

const checkpointFile = join(directory, 'run.json')
const value = (/** @type {number} */ n) => `${n} `.padEnd(2048, 'some text ')

/**
 * @param {number} count
 * @param {(n: number) => unknown} make
 */
function storing(count, make) {
  const loop = new Loop('bench')
  for (let n = 0; n < count; n++) loop.step(`s${n}`, async (ctx) => ctx.set(`k${n}`, make(n)))
  return loop
}

/** @param {number} count */
function saving(count) {
  const loop = storing(count, value)
  return microseconds(count, count > 1000 ? 2 : 9, async () =>
    completed(await loop.run({ quiet: true, checkpointFile })),
  )
}

/** @param {number} count */
function rewriting(count) {
  return microseconds(count, 1, () => {
    /** @type {Record<string, string>} */
    const state = {}
    for (let n = 0; n < count; n++) {
      state[`k${n}`] = value(n)
      writeFileSync(`${checkpointFile}.tmp`, JSON.stringify({ lastCompletedIndex: n, state }))
      renameSync(`${checkpointFile}.tmp`, `${checkpointFile}.whole`)
    }
  })
}

/** @param {number} count */
async function resuming(count) {
  const options = { quiet: true, checkpointFile, keepCheckpointOnSuccess: true }
  const loop = storing(count, (n) => ({ n }))
  completed(await loop.run(options))
  return microseconds(count, 2, async () => completed(await loop.run({ ...options, resumeFrom: checkpointFile })))
}

const few = await saving(1000)
const against = 'rewriting one JSON file'
report({
  work: 'A checkpointed step of 2 KB, of 1,000',
  unit: 'µs',
  ours: few,
  against,
  theirs: await rewriting(1000),
  most: 0.01,
})
report({
  work: 'The same, of 100,000',
  unit: 'µs',
  ours: await saving(100_000),
  against: 'of 1,000',
  theirs: few,
  most: 1.5,
})
const [short, long] = [await resuming(10_000), await resuming(100_000)]
report({ work: 'Resume a record, of 100,000', unit: 'µs', ours: long, against: 'of 10,000', theirs: short, most: 1.5 })
