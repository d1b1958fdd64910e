// Workers that are replaced by another build while a run is going, and runs that an earlier build began.

import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { hang, loopFile, project, until } from '../kit/index.mjs'
import { skip, temporal } from '../kit/temporal.mjs'

const shell = (run) => ({ action: 'shell', run })
const ask = (prompt) => ({ prompt, tools: [] })
const each = (items, step) => ({ action: 'each', items, concurrency: items.length, steps: [{ name: 'one', ...step }] })
const start = (more = '') => `return (await client.start('a.loop', { heartbeatMs: 5000, ${more} })).id`
const STREAM = ['--output-format', 'stream-json']
/** Holds a step until the test writes `~/go`. */
const HOLD = 'touch ~/holding; until [ -e ~/go ]; do sleep 0.1; done'

async function repo(t, steps, meta) {
  const p = await project(t, { files: { 'a.loop': loopFile(steps, { worktree: true, ...meta }) } })
  await p.exec('sh', [
    '-c',
    'git init -qb main; git add .; git -c user.name=t -c user.email=t@example.com commit -qm a',
  ])
  return p
}

/** Resolves once the worker has begun to stop. */
async function askToStop({ child }) {
  const said = new Promise((resolve) => child.stderr.on('data', (text) => /Finishing/.test(text) && resolve()))
  child.kill()
  await said
}

test('when the workers are stopped and upgraded, no prompt is paid twice or charged without being sent', {
  skip,
}, async (t) => {
  const replies = async ({ prompt }) => {
    if (prompt === 'slow') await until(() => p.exists('~/go'))
    return `${prompt} done`
  }
  const steps = { a: ask('first'), ok: { action: 'approve' }, b: ask('slow'), c: ask('last') }
  const p = await project(t, { replies, files: { 'a.loop': loopFile(steps) } })
  const { cli, history, replay, script, upgradedWorker, worker } = await temporal(p)
  const old = await worker()
  const id = await script(start('budget: { calls: 3 }'))
  await cli('resume', id)
  const following = cli('approve', id, ...STREAM)
  await until(() => p.requests.length === 2)
  await askToStop(old)
  p.write('~/go', '')
  await old.ended
  assert.equal(p.requests.length, 2)

  await upgradedWorker()
  const { code, stderr, stdout } = await following
  const json = JSON.parse(stdout.trim().split('\n').at(-1))
  assert.equal(code, 0, stderr)
  assert.match(stdout, /goes on from its journal/)
  assert.deepEqual([json.outputs.a, json.outputs.b, json.outputs.c], ['first done', 'slow done', 'last done'])
  assert.deepEqual(
    p.requests.map(({ prompt }) => prompt),
    ['first', 'slow', 'last'],
  )
  assert.equal((await replay(id, await history(id))).code, 0)
  assert.notEqual((await replay(`${id}/3`, await history(`${id}/3`))).code, 0, "it replayed another build's segment")
})

test('when the workers are killed and upgraded, the run goes on in its worktree', { skip }, async (t) => {
  const item = shell(`echo {{item}} >> ~/ran; if [ {{item}} = c ]; then ${HOLD}; fi; touch {{item}}`)
  const steps = {
    make: shell('echo make >> ~/ran; touch made'),
    all: each(['a', 'b', 'c'], item),
    list: shell('ls | xargs'),
  }
  const p = await repo(t, steps, { onSuccess: 'merge' })
  const { cli, script, upgradedWorker, worker } = await temporal(p)
  const old = await worker()
  const id = await script(start())
  const finished = async () => (await cli('show', id, '--json')).json.steps.filter(({ status }) => status === 'ok')
  await until(async () => p.exists('~/holding') && (await finished()).length === 3)
  old.child.kill('SIGKILL')
  await upgradedWorker()
  p.write('~/go', '')
  const { code, stderr, json } = await cli('resume', id, '--json')
  assert.deepEqual([code, json.outputs.list], [0, 'a a.loop b c made'], stderr)
  assert.deepEqual(p.read('~/ran').trim().split('\n').sort(), ['a', 'b', 'c', 'c', 'make'])
  assert.deepEqual(['a', 'b', 'c', 'made'].filter(p.exists).length, 4)
})

test('when the workers are killed and upgraded, a lost prompt is charged, and a lost command runs again', {
  skip,
}, async (t) => {
  const steps = [
    { name: 'run', ...shell(HOLD), if: '_index == 0' },
    { name: 'ask', action: 'claudeCli', ...ask('think'), if: '_index == 1' },
  ]
  const loop = loopFile({ all: { action: 'each', items: ['a', 'b'], concurrency: 2, steps }, last: ask('last') })
  const p = await project(t, { replies: [hang, 'done'], files: { 'a.loop': loop } })
  const { script, upgradedWorker, worker } = await temporal(p)
  const old = await worker()
  const id = await script(start('budget: { calls: 2 }'))
  await until(() => p.exists('~/holding') && p.requests.length === 1)
  old.child.kill('SIGKILL')
  await upgradedWorker()
  p.write('~/go', '')
  const log = await script(`return client.get('${id}').result()`)
  assert.deepEqual([log.outputs.all, log.failedStep, log.limitReached], [['', 'done'], 'last', true], log.error)
})

test('while two builds run, a step waits for the worker that has its worktree', { skip }, async (t) => {
  const p = await repo(t, { make: shell(`echo >> ~/ran; ${HOLD}; touch made`), list: shell('ls | xargs') })
  const { cli, script, tool, upgradedWorker, worker } = await temporal(p)
  const first = await worker()
  const id = await script(start())
  await until(() => p.exists('~/holding'))
  const second = await worker()
  const following = cli('resume', id, ...STREAM)
  let said = ''
  following.child.stdout.on('data', (text) => {
    said += text
  })
  await askToStop(first)
  p.write('~/go', '')
  await first.ended
  await upgradedWorker()
  await until(() => /waits for the worker .* is of another build/.test(said))
  const segment = (await tool('workflow', 'describe', '--workflow-id', `${id}/1`, '--output', 'json')).json
  assert.match(segment.workflowExecutionInfo.status, /RUNNING/)
  second.child.kill()
  const { code, stderr, stdout } = await following
  const json = JSON.parse(stdout.trim().split('\n').at(-1))
  assert.deepEqual([code, json.outputs.list, p.read('~/ran')], [0, 'a.loop made', '\n'], stderr)
})

test('a run whose build has no worker left can still be cancelled', { skip }, async (t) => {
  const p = await project(t, {
    files: { 'a.loop': loopFile({ a: shell('touch began'), b: { action: 'wait', ms: 600_000 } }) },
  })
  const { cli, script, upgradedWorker, worker } = await temporal(p)
  const old = await worker()
  const id = await script(start())
  await until(() => p.exists('began'))
  old.child.kill()
  await old.ended
  await cli('cancel', id)
  await upgradedWorker()
  assert.equal((await script(`return client.get('${id}').result()`)).status, 'cancelled')
  assert.equal((await cli('show', id, '--json')).json.steps.find(({ path }) => path === 'a').status, 'ok')
})

test('a run that waits at a gate, from a build that had legs, replays and goes on', { skip }, async (t) => {
  const text = readFileSync(new URL('../fixtures/temporal-1/gate.json', import.meta.url), 'utf8')
  const p = await project(t)
  const { cli, replay, tool, worker } = await temporal(p)
  const { events } = JSON.parse(text)
  const found = (name) => events.find((event) => event[name])[name]
  const { workflowId, input } = found('workflowExecutionStartedEventAttributes')
  const replayed = await replay(workflowId, text)
  assert.equal(replayed.code, 0, replayed.stderr.slice(-2000))

  // A history cannot be imported, so this starts the run as that build's own `resume` would have.
  const decode = ({ payloads }) => JSON.parse(Buffer.from(payloads[0].data, 'base64'))
  const { carry, journal } = decode(found('childWorkflowExecutionCompletedEventAttributes').result)
  const args = [decode(input), { leg: 2, carry }, journal].flatMap((arg) => ['--input', JSON.stringify(arg)])
  await tool('workflow', 'start', '--type', 'loopRun', '--task-queue', 'loop-sdk', '--workflow-id', 'old', ...args)
  assert.equal((await cli('show', 'old', '--json')).json.steps[0].output, 'one')
  await worker()
  await until(async () => (await cli('show', 'old', '--json')).json.status === 'suspended')
  const { code, stderr, json } = await cli('approve', 'old', '--json')
  assert.deepEqual([code, json.outputs.b, p.read('ran')], [0, 'one two', 'b\n'], stderr)
})
