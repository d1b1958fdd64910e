// A `shell` step beside a bare spawn, and the cost of a `while` round.

import { execFile } from 'node:child_process'
import { fdatasyncSync, openSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { loadLoop } from '../../pkg-npm/dist/index.js'
import { completed, directory, loopFile, microseconds, report } from '../measure.mjs'

/**
 * @param {number} count
 * @param {string} step
 * @param {object} [options]
 */
function rounds(count, step, options) {
  const loop = loadLoop(
    loopFile('rounds', `## w\naction: while\ncondition: _index < ${count}\nmaxIterations: ${count}\nsteps: [${step}]`),
  )
  return microseconds(count, count > 10_000 ? 2 : 5, async () => completed(await loop.run({ quiet: true, ...options })))
}

const COMMANDS = 200
const ours = await rounds(COMMANDS, '{name: s, action: shell, run: "echo {{_index}}"}', {
  checkpointFile: join(directory, 'run.json'),
})
// Second, so that both fork a process of the same size.
const log = openSync(join(directory, 'bare.log'), 'a')
const bare = await microseconds(COMMANDS, 5, async () => {
  for (let n = 0; n < COMMANDS; n++) {
    writeSync(log, (await promisify(execFile)('/bin/sh', ['-c', `echo ${n}`])).stdout)
    fdatasyncSync(log)
  }
})
report({ work: 'A journaled `shell` step', unit: 'µs', ours, against: 'a spawn and a sync', theirs: bare, most: 1.2 })

const set = '{name: s, action: set-variable, key: k, value: "{{_index}}"}'
const [few, many] = [await rounds(5000, set), await rounds(100_000, set)]
report({ work: 'A `while` round, of 100,000', unit: 'µs', ours: many, against: 'of 5,000', theirs: few, most: 1.5 })
