// The server's memory over 10,000 real runs, with a reader on its events. It takes about ten minutes.

import { loopFile, project } from '../../tests/kit/index.mjs'
import { serve } from '../../tests/kit/server.mjs'
import { report, whileBenching } from '../measure.mjs'

const p = await project(whileBenching, { files: { 'a.loop': loopFile({ a: { action: 'log', message: 'x' } }) } })
const { loop, pid } = await serve(p)
const loops = [await loop.upsert({ name: 'a', file: 'a.loop' }), await loop.upsert({ name: 'b', file: 'a.loop' })]
const events = await loop.events()
for (const { id } of loops) await loop.run({ id })

const mebibytes = []
let finished = 0
for await (const { run } of events) {
  if (!run?.finishedAt) continue
  if (run.status !== 'completed') throw new Error(`a run is ${run.status}: ${run.error}`)
  if (++finished % 2000 === 0)
    mebibytes.push(Number((await p.exec('ps', ['-o', 'rss=', '-p', `${pid}`])).stdout) / 1024)
  if (finished === 10_000) break
  await loop.run({ id: run.loopID })
}
const [theirs = 0, ours = 0] = [mebibytes[0], mebibytes.at(-1)]
report({ work: "The server's memory after 10,000 runs", unit: 'MiB', ours, against: 'after 2,000', theirs, most: 1.1 })
await whileBenching.end()
