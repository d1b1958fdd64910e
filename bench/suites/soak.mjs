// Many runs in one process: memory stays flat, and no descriptor, handle, listener, temp file or child is left.

import { execFileSync } from 'node:child_process'
import { getEventListeners, setMaxListeners } from 'node:events'
import { mkdirSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { deleteCheckpoint, loadLoop } from '../../pkg-npm/dist/index.js'
import { directory, loopFile, report } from '../measure.mjs'

setFlagsFromString('--expose-gc')
const collect = runInNewContext('gc')
const temp = join(directory, 'temp')
mkdirSync(temp)
process.env.TMPDIR = temp
process.on('warning', (warning) => {
  throw warning
})
// One signal for every run, as a server has.
const { signal } = new AbortController()
setMaxListeners(0, signal)

/** The memory is JS objects, buffers and the engine's memory. */
async function held() {
  for (let round = 0; round < 3; round++) {
    await setTimeout(20)
    collect()
  }
  const { heapUsed, external } = process.memoryUsage()
  const parents = execFileSync('ps', ['-A', '-o', 'ppid='], { encoding: 'utf8' }).split('\n')
  const things = {
    descriptors: readdirSync('/dev/fd').length,
    handles: process.getActiveResourcesInfo().length,
    listeners: process.eventNames().flatMap((name) => process.rawListeners(name)).length,
    abortListeners: getEventListeners(signal, 'abort').length,
    files: readdirSync(directory, { recursive: true }).length,
    children: parents.filter((parent) => Number(parent) === process.pid).length,
  }
  return { mebibytes: (heapUsed + external) / 2 ** 20, things: JSON.stringify(things) }
}

const STEPS = `## set
action: set-variable
key: k
value: "run {{n}}"
## items
action: each
items: [a, b]
concurrency: 2
steps: [{name: say, action: log, message: "{{k}} {{item}}"}]
## last
action: end
timeout: 10m`

/**
 * One run in ten fails. Memory after the first `warm` runs is the baseline.
 * @param {{ work: string, total: number, warm: number, atOnce?: number, isSaved?: boolean, more?: string }} soak
 */
async function soak({ work, total, warm, atOnce = 1, isSaved = false, more = '' }) {
  const path = loopFile('soak', more + STEPS)
  let count = 0
  async function one() {
    const n = count++
    const fails = n % 10 === 0
    const checkpointFile = isSaved ? join(directory, `${n}.json`) : undefined
    const loop = loadLoop(path, { end: async () => (fails ? Promise.reject(new Error('failed')) : n) })
    const log = await loop.run({ quiet: true, vars: { n }, signal, checkpointFile })
    if (fails ? log.failedStep !== 'last' : log.outputs.last !== n) throw new Error(`run ${n}: ${JSON.stringify(log)}`)
    if (checkpointFile) deleteCheckpoint(checkpointFile)
  }
  const upTo = async (/** @type {number} */ end) => {
    while (count < end) await Promise.all(Array.from({ length: atOnce }, one))
    return held()
  }
  const [before, after] = [await upTo(warm), await upTo(total)]
  if (before.things !== after.things) throw new Error(`${work} leaks: ${before.things} became ${after.things}`)
  report({
    work: `Memory after ${total.toLocaleString('en')} ${work}`,
    unit: 'MiB',
    ours: after.mebibytes,
    against: `after ${warm.toLocaleString('en')}`,
    theirs: before.mebibytes,
    most: 1.1,
  })
}

const more = '## command\naction: shell\nrun: echo {{n}}\n'
await soak({ work: 'runs', total: 100_000, warm: 10_000 })
await soak({ work: 'checkpointed runs', total: 10_000, warm: 2000, isSaved: true })
await soak({ work: 'runs, 1,000 at once', total: 20_000, warm: 5000, atOnce: 1000 })
await soak({ work: 'checkpointed runs, 1,000 at once', total: 5000, warm: 2000, atOnce: 1000, isSaved: true })
await soak({ work: 'runs with a `shell` step, 1,000 at once', total: 3000, warm: 1000, atOnce: 1000, more })
