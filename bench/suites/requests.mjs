// The size of the first request that the real `claude` sends, to a scripted server.

import { project } from '../../tests/kit/index.mjs'
import { completed, report, whileBenching } from '../measure.mjs'

/** @param {string} step */
async function kilobytes(step) {
  const files = { 'a.loop': `---\nname: a\n---\n## a\n${step}\n` }
  const p = await project(whileBenching, { replies: 'RESULT: ok', files, sandbox: true })
  completed((await p.cli('run', 'a.loop', '--json')).json)
  await whileBenching.end()
  return (p.requests[0]?.bytes ?? Number.NaN) / 1000
}

const theirs = await kilobytes('action: claudeCli\nprompt: Say hello')
const baseline = { unit: 'KB', against: 'an unconfined step', theirs }
const read = await kilobytes('action: claudeCli\nprompt: Say hello\ntools: [Read]')
report({ work: 'First request of a `tools: [Read]` step', ours: read, ...baseline, most: 12 / theirs })
const judge = await kilobytes('action: verify\nassert: Two is even')
report({ work: 'First request of a plain `verify`', ours: judge, ...baseline, most: 3 / theirs })
