// `loop-sdk serve` in a test's project.

import assert from 'node:assert/strict'
import { renameSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { createClient } from '../../pkg-npm/dist/client.js'
import { until } from './index.mjs'

const file = (path) => fileURLToPath(new URL(path, import.meta.url))

/** Sets the time of the project's servers. Call it before one starts to give that one a virtual clock. */
export function setClock(p, time) {
  p.env.VIRTUAL_CLOCK = p.path('~/clock')
  p.write('~/clock.next', String(new Date(time).getTime()))
  renameSync(p.path('~/clock.next'), p.env.VIRTUAL_CLOCK)
}

/** `client` gives `{data, error}`, and `loop` has the same calls but gives the data or fails the test. */
export async function serve(p, ...flags) {
  const preload = p.env.VIRTUAL_CLOCK ? ['--require', file('clock.cjs')] : []
  const ended = p.exec(process.execPath, [
    ...preload,
    file('../../pkg-npm/dist/cli.cjs'),
    'serve',
    '--port=0',
    ...flags,
  ])
  let printed = ''
  ended.child.stdout.on('data', (bytes) => {
    printed += bytes
  })
  const started = await until(() => ended.child.exitCode !== null || /(http\S+)\/#token=(\S+)\n/.exec(printed))
  if (started === true) assert.fail((await ended).stderr)
  const [link, url, token] = started

  const client = createClient({ baseUrl: url, token }).loop
  const unwrap = (call) => async (argument) => {
    const { data, error } = await call(argument)
    assert.equal(error, undefined)
    return data
  }
  const loop = Object.fromEntries(Object.entries(client).map(([name, call]) => [name, unwrap(call)]))
  return {
    url,
    token,
    link: link.trim(),
    pid: ended.child.pid,
    client,
    loop,
    /** The run in full, once it is neither queued nor running. */
    settled: ({ id }) =>
      until(async () => {
        const run = await loop.getRun({ runID: id })
        return run.status !== 'queued' && run.status !== 'running' && run
      }),
    stop(signal = 'SIGTERM') {
      ended.child.kill(signal)
      return ended
    },
  }
}
