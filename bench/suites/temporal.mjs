// Runs on a real Temporal server: steps that wait as an agent does, on one worker and on four, and a long run.

import { loopFile, project } from '../../tests/kit/index.mjs'
import { temporal } from '../../tests/kit/temporal.mjs'
import { completed, report, whileBenching } from '../measure.mjs'

const p = await project(whileBenching)
const { cli, worker } = await temporal(p)

/** @param {number} count @param {string} run */
async function seconds(count, run) {
  const items = Array.from({ length: count }, (_, item) => `${item}`)
  const steps = [{ name: 'one', action: 'shell', run: `${run}; echo {{item}}` }]
  p.write('a.loop', loopFile({ all: { action: 'each', items, concurrency: 100, steps } }))
  const start = performance.now()
  const { json } = await cli('run', 'a.loop', '--json')
  completed(json)
  if (json.outputs.all.join() !== items.join()) throw new Error('the results are out of order')
  return (performance.now() - start) / 1000
}

await worker()
const one = await seconds(64, 'sleep 5')
await Promise.all([worker(), worker(), worker()])
const four = await seconds(64, 'sleep 5')
report({
  work: '64 steps of 5 s on four Temporal workers',
  unit: 's',
  ours: four,
  against: 'on one',
  theirs: one,
  most: 1 / 3.5,
})

const theirs = await seconds(1000, 'true')
const ours = (await seconds(10_000, 'true')) / 10
report({ work: 'An item on Temporal, of 10,000', unit: 'ms', ours, against: 'of 1,000', theirs, most: 1.5 })
await whileBenching.end()
