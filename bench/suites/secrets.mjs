// What masking costs a run that has secrets.

import { Loop } from '../../pkg-npm/dist/index.js'
import { completed, microseconds, report } from '../measure.mjs'

/** @param {number} count */
const secrets = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`token${n}`, `${n}x`.padEnd(12, 'Qz7').repeat(3)]))

/**
 * @param {number} known
 * @param {string} message
 * @param {number} count
 */
function logging(known, message, count) {
  const vars = secrets(known)
  const loop = new Loop('bench')
    .on('log', () => {})
    .step('say', (ctx) => {
      for (let n = 0; n < count; n++) ctx.log(message)
    })
  return microseconds(count, 5, async () => completed(await loop.run({ quiet: true, vars })))
}

const line = 'Checked 17 files in src/server, and found nothing that needs a change. '
const few = await logging(10, line, 100_000)
const event = { unit: 'µs', against: 'with 10', theirs: few }
report({ work: 'Mask a `log` line, with 1,000 secrets', ours: await logging(1000, line, 100_000), ...event, most: 2 })
const megabyte = line.repeat(1e6 / line.length)
report({
  work: 'Mask a megabyte, with 10 secrets',
  unit: 'µs',
  ours: await logging(10, megabyte, 10),
  against: '`JSON.stringify`',
  theirs: await microseconds(1, 9, () => void JSON.stringify(megabyte)),
})
