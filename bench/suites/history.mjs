// `recentRuns` through the client, on a small history and on a large one. Every run has its journal on disk.

import { mkdirSync, writeFileSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'
import Sqlite from 'libsql'
import { loopFile, project } from '../../tests/kit/index.mjs'
import { withChecksums } from '../../tests/kit/journal.mjs'
import { serve } from '../../tests/kit/server.mjs'
import { median, report, whileBenching } from '../measure.mjs'

/** @param {number} loops @param {number} runs */
async function filled(loops, runs) {
  const p = await project(whileBenching, { files: { 'a.loop': loopFile({ a: { action: 'log', message: 'x' } }) } })
  const { id } = (await p.cli('run', 'a.loop', '--json')).json
  const journal = p.read(`.loop/runs/${id}/journal.jsonl`)
  for (let run = 1; run < runs; run++) {
    mkdirSync(p.path(`.loop/runs/${run}`))
    const at = `"at":"${new Date(Date.now() - run * 60_000).toISOString()}"`
    writeFileSync(p.path(`.loop/runs/${run}/journal.jsonl`), withChecksums(journal.replace(/"at":"[^"]*"/, at)))
  }
  const { loop, client } = await serve(p)
  while ((await client.getRun({ runID: '1' })).error) await setTimeout(100)
  for (let n = 0; n < loops; n++) {
    await loop.upsert({ name: `loop ${n}`, file: 'a.loop', trigger: { kind: 'cron', expression: '0 0 1 1 *' } })
  }
  const database = new Sqlite(p.path('.loop/server/server.db'))
  database.exec(`UPDATE runs SET loopId = (SELECT id FROM loops WHERE loops.rowid = runs.rowid % ${loops} + 1)`)
  database.close()
  return loop
}

const servers = [await filled(1, 100), await filled(1000, 100_000)]
/** @type {number[][]} */
const times = [[], []]
for (let round = 0; round < 1000; round++) {
  for (const [index, loop] of servers.entries()) {
    const start = performance.now()
    if ((await loop.recentRuns({ limit: 20 })).length !== 20) throw new Error('runs are missing')
    times[index]?.push(performance.now() - start)
  }
}
const [theirs = 0, ours = 0] = times.map(median)
report({ work: '`recentRuns`, of 100,000 runs and 1,000 loops', unit: 'ms', ours, against: 'of 100', theirs, most: 2 })
await whileBenching.end()
