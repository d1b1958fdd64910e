// A full check of a file, beside js-yaml merely parsing its sections.

import { readFileSync } from 'node:fs'
import yaml from 'js-yaml'
import { loadLoop } from '../../pkg-npm/dist/index.js'
import { loopFile, microseconds, report } from '../measure.mjs'

/** @param {number} n */
function section(n) {
  const earlier = n === 0 ? 'the repo' : `{{step-${n - 1}}}`
  return [
    `action: claudeCli\ntools: [Read, Grep]\nretries: 2\nprompt: |\n  Read ${earlier}.\n  List what is wrong, one a line.`,
    `action: verify\nassert: "${earlier} lists real faults"`,
    `action: each\nitems: "${earlier}"\nsteps:\n  - name: fix\n    action: claudeCli\n    prompt: Fix {{item}}`,
  ][n % 3]
}

for (const count of [10, 1000, 10_000]) {
  const file = loopFile('check', Array.from({ length: count }, (_, n) => `## step-${n}\n${section(n)}`).join('\n\n'))
  const parse = () => {
    for (const text of readFileSync(file, 'utf8').split(/^(?:---|## .*)$/m)) yaml.load(text)
  }
  const rounds = Math.max(5, 20_000 / count)
  const [ours, theirs] = [
    await microseconds(count, rounds, () => loadLoop(file)),
    await microseconds(count, rounds, parse),
  ]
  const work = `Check a step, of ${count.toLocaleString('en')}`
  report({ work, unit: 'µs', ours, against: 'js-yaml', theirs, most: 1.1 })
}
