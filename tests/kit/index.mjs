// The test kit. Only the model is scripted; the package and `claude` are real.
//
//   const p = await project(t, { replies: [call('Read', { file_path: 'a.txt' }), 'Done'], files: { 'a.loop': text } })
//   const { code, json } = await p.cli('run', 'a.loop', '--json')
//   assert.deepEqual(p.requests[0].tools, ['Read'])

import { spawnSync } from 'node:child_process'
import { setTimeout } from 'node:timers/promises'

export { loopFile, runStep } from './loop-file.mjs'
export { httpMcpServer, mcpServer } from './mcp.mjs'
export { call, hang, httpError, modelServer } from './model-server.mjs'
export { project } from './project.mjs'

/** Resolves to the first truthy value of `check`. The limit only keeps a broken test from hanging. */
export async function until(check) {
  for (const limit = Date.now() + 60_000; Date.now() < limit; await setTimeout(20)) {
    const value = await check()
    if (value) return value
  }
  throw new Error(`never happened: ${check}`)
}

/** A process that has ended and only waits for its parent to notice is not running. */
export function isRunning(pid) {
  const { status, stdout, error } = spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' })
  if (error) throw error
  return status === 0 && !stdout.trim().startsWith('Z')
}
