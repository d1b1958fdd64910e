// The cost of an `each` item.

import { Loop, loadLoop } from '../../pkg-npm/dist/index.js'
import { completed, loopFile, microseconds, report } from '../measure.mjs'

/**
 * @param {number} count
 * @param {number} concurrency
 */
function items(count, concurrency) {
  const body = 'steps: [{name: set, action: set-variable, key: k, value: "{{item}}!"}]'
  const loop = loadLoop(
    loopFile('items', `## all\naction: each\nitems: "{{list}}"\nconcurrency: ${concurrency}\n${body}`),
  )
  const vars = { list: Array.from({ length: count }, (_, n) => `item ${n}`) }
  return microseconds(count, count > 10_000 ? 2 : 15, async () => completed(await loop.run({ quiet: true, vars })))
}

const calls = new Loop('calls')
for (let n = 0; n < 10_000; n++) calls.step('call', async () => {})
const call = await microseconds(10_000, 15, async () => completed(await calls.run({ quiet: true })))

const few = await items(10_000, 1)
const work = 'An `each` item with one `set-variable`, of 10,000'
report({ work, unit: 'µs', ours: few, against: 'the budget', theirs: 3, most: 1 })
report({ work: 'The same', unit: 'µs', ours: few, against: 'an empty async JS step', theirs: call })
const baseline = { unit: 'µs', against: 'of 10,000', theirs: few }
report({ work: 'The same, of 1,000,000', ours: await items(1_000_000, 1), ...baseline, most: 1.5 })
report({ work: 'The same, of 10,000 in 64 lanes', ours: await items(10_000, 64), ...baseline })
