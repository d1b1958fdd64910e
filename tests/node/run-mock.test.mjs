// `runMock`. web-package.test.mjs holds the browser build to the same results.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate as turn } from 'node:timers/promises'
import { runMock } from '../../pkg-npm/dist/index.js'
import { loopFile } from '../kit/index.mjs'

const ASK = loopFile({ ask: { prompt: 'hi' } })

test('the run waits for each event', async () => {
  const text = loopFile({
    all: { action: 'each', items: ['a'], steps: [{ name: 'ship', action: 'deploy' }] },
    say: { action: 'log', message: '{{all}}' },
  })
  const heard = []
  let hearing = false
  async function onEvent(name) {
    heard.push(hearing ? `${name} too soon` : name)
    hearing = true
    await turn()
    hearing = false
  }
  const log = await runMock(text, { customActions: ['deploy'], mocks: { ship: 'shipped' }, onEvent })
  assert.deepEqual([log.status, log.outputs.all, hearing], ['completed', ['shipped'], false])
  const item = 'item:start substep:start substep:complete item:complete'
  assert.equal(
    heard.join(' '),
    `loop:start step:start ${item} step:complete step:start log step:complete loop:complete`,
  )
})

test('a step with no mock fails the run even if it may be skipped, except in a dry run', async () => {
  const text = loopFile({ ask: { prompt: 'hi', onError: 'skip' } })
  const { status, error, missingMock } = await runMock(text, { mocks: '' })
  assert.deepEqual([status, error, missingMock], ['failed', 'there is no mock for "ask"', true])
  assert.deepEqual((await runMock(text, { dryRun: true })).outputs, { ask: '<output of ask>' })
})

test('subloops come from files, and never from the disk', async () => {
  const call = (loop) => loopFile({ inner: { action: 'subloop', loop } })
  const files = { './lib/a.loop': call('../b.loop'), 'b.loop': ASK }
  assert.equal((await runMock(call('lib/a.loop'), { files, mocks: { ask: 'yes' } })).outputs.inner, 'yes')
  const { error } = await runMock(call('examples/hello.loop'), { dryRun: true })
  assert.match(error, /cannot read examples\/hello\.loop: "files" has no text for it/)
})

test('a flow runs too', async () => {
  const text =
    '{"name": "f", /* one step */ "steps": [{"name": "ls", "type": "skill", "skill": "list", "prompt": "List"}]}'
  const log = await runMock(text, { format: 'jsonc', mocks: { ls: 'a.txt' } })
  assert.deepEqual([log.loop, log.status, log.outputs.ls], ['f', 'completed', 'a.txt'])
})

test('bad input is refused with its cause', async () => {
  await assert.rejects(runMock(undefined), /expected the text of a/)
  await assert.rejects(runMock(loopFile({ ask: { action: 'deploy' } })), /unknown action "deploy"/i)
  await assert.rejects(runMock(ASK, { format: 'toml' }), /format must be/)
  await assert.rejects(runMock(ASK, { mocks: 'ask: [' }), /^Error: mocks: /)
  await assert.rejects(runMock(ASK, { mocks: '- a' }), /mocks must be a map/)
})
