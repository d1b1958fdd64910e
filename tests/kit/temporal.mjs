// A real Temporal server on loopback, and workers, in a test's project.

import assert from 'node:assert/strict'
import { once } from 'node:events'
import { cpSync, readFileSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { findProgram } from '../../xtask/conda.mjs'
import { until } from './index.mjs'

const program = findProgram('temporal')
const checkout = fileURLToPath(new URL('../..', import.meta.url))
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
  async function startWorker(cli, flags) {
    const ended = cli('worker', '--temporal', address, ...flags)
    let printed = ''
    ended.child.stdout.on('data', (bytes) => {
      printed += bytes
    })
    await until(() => printed.includes('is ready') || ended.child.exitCode !== null)
    if (ended.child.exitCode !== null) assert.fail((await ended).stderr)
    return { child: ended.child, ended }
  }

  /** A copy of the package that calls itself another build, and so cannot continue this one's segments. */
  function otherBuild() {
    const dist = p.path('~/other/pkg-npm/dist')
    if (!p.exists(dist)) {
      cpSync(join(checkout, 'pkg-npm/dist'), dist, { recursive: true })
      cpSync(join(checkout, 'package.json'), p.path('~/other/package.json'))
      symlinkSync(join(checkout, 'node_modules'), p.path('~/other/node_modules'))
      const stamp = p.read(join(dist, 'workflows.build'))
      for (const file of ['workflows.build', 'run-workflow.cjs', 'segment-workflow.cjs'].map((name) =>
        join(dist, name),
      ))
        p.write(file, readFileSync(file, 'utf8').replaceAll(stamp, 'other'))
    }
    return (...args) => p.exec(process.execPath, [join(dist, 'cli.cjs'), ...args])
  }

  return {
    address,
    tool,
    worker: (...flags) => startWorker(p.cli, flags),
    upgradedWorker: (...flags) => startWorker(otherBuild(), flags),
    /** A workflow's history, as JSON text. */
    history: async (id) => (await tool('workflow', 'show', '--workflow-id', id, '--output', 'json')).stdout,
    /** Replays the history of a run or a segment on this build. It exits with 0 if they agree. */
    replay(id, history) {
      const bundle = join(checkout, `pkg-npm/dist/${id.includes('/') ? 'segment' : 'run'}-workflow.cjs`)
      p.write('~/history.json', history)
      return p.script(`import { readFileSync } from 'node:fs'
        import sdk from '${import.meta.resolve('@temporalio/worker')}'
        const modules = ['node_modules', ${JSON.stringify(join(checkout, 'node_modules'))}]
        const webpackConfigHook = (config) => ({ ...config, resolve: { ...config.resolve, modules } })
        const stored = (hash) => readFileSync(process.env.HOME + '/.loopdeloop/store/' + Buffer.from(hash))
        const read = ({ metadata, data }) => ({ metadata, data: metadata?.['loop-sdk-stored'] ? stored(data) : data })
        const codec = { encode: async (payloads) => payloads, decode: async (payloads) => payloads.map(read) }
        const options = { workflowsPath: '${bundle}', bundlerOptions: { webpackConfigHook }, dataConverter: { payloadCodecs: [codec] } }
        await sdk.Worker.runReplayHistory(options, JSON.parse(readFileSync(process.env.HOME + '/history.json', 'utf8')), '${id}')`)
    },
    cli: (...args) => p.cli(...args, '--temporal', address),
    /** Runs a script that has `client`, and gives what it returns. */
    async script(body) {
      const ended = await p.script(`import { connect } from 'loop-sdk/temporal'
          const client = await connect({ address: '${address}' })
          console.log(JSON.stringify(await (async () => { ${body} })()))
          await client.close()`)
      assert.equal(ended.code, 0, ended.stderr)
      return ended.json
    },
    async restart() {
      server.child.kill('SIGKILL')
      await server
      await start()
    },
  }
}
