// Workers and servers that die under a run.

import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { call, hang, isRunning, loopFile, project, until } from '../kit/index.mjs'
import { skip, temporal } from '../kit/temporal.mjs'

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
  const { history, replay, script, worker, restart } = await temporal(p)
  const workers = await Promise.all([worker(), worker(), worker()])
  const id = await script(start('a.loop', 'segmentEvents: 1000'))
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

  for (const workflow of [id, `${id}/2`]) {
    const { code, stderr } = await replay(workflow, await history(workflow))
    assert.equal(code, 0, stderr.slice(-2000))
  }
})

test("a dead worker's prompt is ended, charged and put to another, and files wait for their own worker", {
  skip,
}, async (t) => {
  const replies = ({ prompt, toolResults }) => toolResults[0]?.text ?? call('Bash', { command: prompt })
  const ask = (prompt) => ({ prompt, tools: ['Bash'] })
  const hold = (dir) =>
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

  const spent = await survive({ a: hold(p.dir), b: ask('echo never') }, { budget: { calls: 2 } })
  assert.deepEqual([spent.outputs.a, spent.failedStep, spent.limitReached], ['again', 'b', true])
  const held = await survive({ a: ask('echo kept > file'), b: hold(p.dir), c: ask('cat file') })
  assert.deepEqual([held.status, held.outputs.c], ['completed', 'kept'])
})

test('a push that outlasts the heartbeat stops no other step of its worker', { skip }, async (t) => {
  const replies = async () => {
    await until(() => p.exists('~/pushed'))
    return 'answered'
  }
  const files = {
    'ask.loop': loopFile({ ask: { prompt: 'Think', tools: [] } }),
    'push.loop': loopFile({ edit: { action: 'shell', run: 'touch new' } }, { worktree: true, onSuccess: 'pr' }),
  }
  const p = await project(t, { replies, files })
  await p.exec('sh', [
    '-c',
    `git init -qb main; git -c user.name=t -c user.email=t@example.com commit -qm a --allow-empty
     git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -qu origin main`,
  ])
  p.write('../remote.git/hooks/pre-receive', '#!/bin/sh\necho >> ~/pushes; sleep 12; touch ~/pushed')
  p.write(join(p.bin, 'gh'), '#!/bin/sh\necho https://git.example/pull/1')
  const { script, worker } = await temporal(p)
  await worker()
  const asking = await script(start('ask.loop'))
  await until(() => p.requests.length > 0)
  const pushed = await script(result(await script(start('push.loop'))))
  const asked = await script(result(asking))
  assert.deepEqual([pushed.worktree.outcome, p.read('~/pushes')], ['pr', '\n'], pushed.error)
  assert.deepEqual([asked.outputs.ask, p.requests.length], ['answered', 1])
})

test("a terminated segment's prompts are charged if they had begun, and no worker is needed to tell", {
  skip,
}, async (t) => {
  let isStuck = true
  const steps = [{ name: 'ask', action: 'claudeCli', prompt: '{{item}}', tools: [] }]
  const loop = loopFile({
    first: { prompt: 'first', tools: [] },
    all: { action: 'each', items: ['a', 'b'], concurrency: 2, steps },
    last: { prompt: 'last', tools: [] },
  })
  const replies = ({ prompt }) => (isStuck && prompt !== 'first' ? hang : 'done')
  const p = await project(t, { replies, files: { 'a.loop': loop } })
  const { cli, script, tool, worker } = await temporal(p)
  // It has room for one item, so the other's prompt is asked for and never begins.
  const only = await worker('--concurrency', '1')
  const id = await script(start('a.loop', 'budget: { calls: 4 }'))
  await until(() => p.requests.length === 2)
  await tool('workflow', 'terminate', '--workflow-id', `${id}/1`)
  await until(async () => (await cli('show', id, '--json')).json.status === 'failed')
  only.child.kill()
  await only.ended

  const shown = (await cli('show', id, '--json')).json
  assert.deepEqual([shown.steps.find(({ path }) => path === 'first').output, shown.costUsd > 0], ['done', true])
  isStuck = false
  assert.equal((await cli('resume', id, '--detach')).code, 0)
  await worker()
  // The four calls are the first, the one that was cut off, and both items.
  const log = await script(result(id))
  assert.deepEqual([log.outputs.all, log.failedStep, log.limitReached], [['done', 'done'], 'last', true])
  assert.equal(p.requests.length, 4)
})
