// What an editor asks at each key, beside js-yaml merely parsing the file's sections.

import yaml from 'js-yaml'
import { check, complete } from '../../pkg-npm/dist/index.js'
import { inTurns, report } from '../measure.mjs'
import { sampleLoop } from '../sample.mjs'

for (const count of [10, 1000, 10_000]) {
  const text = sampleLoop(count)
  // A ref in the last step is the most work, as every step above is in scope, each with its `steps.NAME.…` refs.
  const [ref, field] = [text.lastIndexOf('{{') + 2, text.lastIndexOf('action:')]
  if (check(text).length > 0) throw new Error(`the sample has problems: ${check(text)[0]?.message}`)
  if (!complete(text, ref).items.some((item) => item.label === 'step-0')) throw new Error('no step is offered')

  const [parsing = 0, checking = 0, refs = 0, fields = 0] = inTurns(count, Math.max(15, 30_000 / count), [
    () => text.split(/^(?:---|## .*)$/m).map((section) => yaml.load(section)),
    () => check(text),
    () => complete(text, ref),
    () => complete(text, field),
  ])
  const size = `a step, of ${count.toLocaleString('en')}`
  report({ work: `\`check\`, ${size}`, unit: 'µs', ours: checking, against: 'js-yaml', theirs: parsing, most: 1.1 })
  const baseline = { unit: 'µs', against: '`check`', theirs: checking, most: 1 }
  report({ work: `\`complete\` a ref, ${size}`, ours: refs, ...baseline })
  report({ work: `\`complete\` a field, ${size}`, ours: fields, ...baseline })
}
