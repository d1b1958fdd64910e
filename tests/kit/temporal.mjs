// A real Temporal server on loopback, and workers, in a test's project.

import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { findProgram } from '../../xtask/conda.mjs'
import { until } from './index.mjs'

const program = findProgram('temporal')
export const skip = !program && 'needs temporal'

async function freePort() {
  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

export async function temporal(p) {
  const port = await freePort()
  const address = `127.0.0.1:${port}`
  const tool = (...args) => p.exec(program, [...args, '--address', address])
  let server
  async function start() {
    const flags = ['--headless', '--ip', '127.0.0.1', '--port', `${port}`, '--log-level', 'error']
    // Otherwise it puts off deleting a workflow for a minute or so.
    flags.push('--dynamic-config-value', 'history.transferProcessorEnsureCloseBeforeDelete=false')
    server = p.exec(program, ['server', 'start-dev', ...flags, '--db-filename', p.path('~/temporal.db')])
    await until(async () => (await tool('operator', 'namespace', 'describe', '--namespace', 'default')).code === 0)
  }
  await start()

  /** Resolves once it is ready, to the process and the promise of its end. */
  async function worker(...flags) {
    const ended = p.cli('worker', '--temporal', address, ...flags)
    let printed = ''
    ended.child.stdout.on('data', (bytes) => {
      printed += bytes
    })
    await until(() => printed.includes('is ready') || ended.child.exitCode !== null)
    if (ended.child.exitCode !== null) assert.fail((await ended).stderr)
    return { child: ended.child, ended }
  }

  return {
    address,
    tool,
    worker,
    cli: (...args) => p.cli(...args, '--temporal', address),
    /** Runs a script that has `client`, and gives what it returns. */
    async script(body) {
      const { code, stderr, json } = await p
        .script(`import { connect } from 'loop-sdk/temporal'
          const client = await connect({ address: '${address}' })
          console.log(JSON.stringify(await (async () => { ${body} })()))
          await client.close()`)
        .then((it) => (it.code === 0 ? it : { ...it }))
      assert.equal(code, 0, stderr)
      return json
    },
    async restart() {
      server.child.kill('SIGKILL')
      await server
      await start()
    },
  }
}
