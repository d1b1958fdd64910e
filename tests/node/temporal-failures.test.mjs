// Workers and servers that die under a run.

import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { call, isRunning, loopFile, project, until } from '../kit/index.mjs'
import { skip, temporal } from '../kit/temporal.mjs'

const WORKFLOWS = fileURLToPath(new URL('../../pkg-npm/dist/workflows.cjs', import.meta.url))
const SDK = import.meta.resolve('@temporalio/worker')
const start = (file, more = '') => `return (await client.start('${file}', { heartbeatMs: 5000, ${more} })).id`
const result = (id) => `return client.get('${id}').result()`

test('500 items finish in order through the death of a worker and of the server, and a history replays', {
  skip,
}, async (t) => {
  const items = Array.from({ length: 500 }, (_, n) => `${n}`)
  const steps = [{ name: 'one', action: 'shell', run: 'echo {{item}} >> done; sleep 0.05; echo {{item}}' }]
  const p = await project(t, {
    files: { 'a.loop': loopFile({ all: { action: 'each', items, concurrency: 12, steps } }) },
  })
  const { script, tool, worker, restart } = await temporal(p)
  const workers = await Promise.all([worker(), worker(), worker()])
  const id = await script(start('a.loop', 'legEvents: 1000'))
  const done = () => (p.exists('done') ? p.read('done').trim().split('\n') : [])
  await until(() => done().length > 100)
  workers[0].child.kill('SIGKILL')
  await until(() => done().length > 250)
  await restart()
  await until(() => new Set(done()).size === 500)
  const log = await script(result(id))
  assert.deepEqual([log.status, log.outputs.all], ['completed', items])
  // The dead worker had at most 4 in hand, and at most 12 were in flight when the server died.
  assert.ok(done().length <= 516, `${done().length - 500} were repeated`)
  t.diagnostic(`${done().length - 500} items were repeated`)

  const replay = async (workflow, bundle) => {
    p.write('history.json', (await tool('workflow', 'show', '--workflow-id', workflow, '--output', 'json')).stdout)
    return p.script(`import { readFileSync } from 'node:fs'
      import sdk from '${SDK}'
      const webpackConfigHook = (config) => ({ ...config, resolve: { ...config.resolve, modules: ['node_modules', '${fileURLToPath(new URL('../../..', SDK))}'] } })
      const options = { workflowsPath: '${bundle}', bundlerOptions: { webpackConfigHook }, dataConverter: { payloadCodecs: [codec()] } }
      await sdk.Worker.runReplayHistory(options, JSON.parse(readFileSync('history.json', 'utf8')), '${workflow}')
      function codec() {
        const read = ({ metadata, data }) => ({ metadata, data: metadata?.['loop-sdk-stored'] ? readFileSync(process.env.HOME + '/.loopdeloop/store/' + Buffer.from(data)) : data })
        return { encode: async (payloads) => payloads, decode: async (payloads) => payloads.map(read) }
      }`)
  }
  const same = await replay(`${id}/2`, WORKFLOWS)
  assert.equal(same.code, 0, same.stderr.slice(-2000))
  p.write('other.cjs', readFileSync(WORKFLOWS, 'utf8').replace(/loop-sdk [0-9a-f]{12}/, 'loop-sdk newer'))
  assert.notEqual((await replay(`${id}/2`, p.path('other.cjs'))).code, 0)
})

test("a dead worker's prompt is ended, charged and put to another, and files wait for their own worker", {
  skip,
}, async (t) => {
  const replies = ({ prompt, toolResults }) => toolResults[0]?.text ?? call('Bash', { command: prompt })
  const ask = (prompt) => ({ prompt, tools: ['Bash'] })
  const hang = (dir) =>
    ask(`if [ -e ${dir}/pid ]; then echo again; else echo $$ $(ps -o ppid= -p $PPID) > ${dir}/pid; sleep 100; fi`)
  const p = await project(t, { replies })
  const { script, worker } = await temporal(p)
  await Promise.all([worker(), worker()])
  async function survive(steps, meta) {
    p.write('a.loop', loopFile(steps, meta))
    await p.exec('rm', ['-f', 'pid'])
    const id = await script(start('a.loop'))
    const [command, owner] = (await until(() => p.exists('pid') && p.read('pid').trim())).split(/\s+/).map(Number)
    process.kill(owner, 'SIGKILL')
    await until(() => !isRunning(command))
    await worker()
    return script(result(id))
  }

  const spent = await survive({ a: hang(p.dir), b: ask('echo never') }, { budget: { calls: 2 } })
  assert.deepEqual([spent.outputs.a, spent.failedStep, spent.limitReached], ['again', 'b', true])
  const held = await survive({ a: ask('echo kept > file'), b: hang(p.dir), c: ask('cat file') })
  assert.deepEqual([held.status, held.outputs.c], ['completed', 'kept'])
})
