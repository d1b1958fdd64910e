// Runs that would pass Temporal's own limits on one workflow.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { loopFile, project, until } from '../kit/index.mjs'
import { skip, temporal } from '../kit/temporal.mjs'

const numbers = (length) => Array.from({ length }, (_, n) => n)
const each = (as, items, step) => ({ action: 'each', as, items, concurrency: items.length, steps: [step] })

/** Runs `outer` × `inner` items at once. Each notes that it ran, and gives its numbers. */
async function runNested(t, outer, inner, more = {}) {
  const actions = `import { appendFileSync } from 'node:fs'
    export function note({ vars: { x, y } }) {
      appendFileSync('ran', x + '.' + y + '\\n')
      return x + '.' + y
    }`
  const row = { name: 'row', ...each('y', numbers(inner), { name: 'one', action: 'note', ...more }) }
  const loop = loopFile({ all: each('x', numbers(outer), row) })
  const p = await project(t, { files: { 'actions.mjs': actions, 'a.loop': loop } })
  const { cli, tool, worker } = await temporal(p)
  await worker('--actions', 'actions.mjs', '--concurrency', '50')
  const { code, stderr, json } = await cli('run', 'a.loop', '--actions', 'actions.mjs', '--json', '--quiet')
  const expected = numbers(outer).map((x) => numbers(inner).map((y) => `${x}.${y}`))
  assert.equal(code, 0, stderr)
  assert.deepEqual([json.steps, json.outputs.all], [[{ name: 'all', status: 'ok' }], expected])
  assert.deepEqual(p.read('ran').trim().split('\n').sort(), expected.flat().sort())
  return (await tool('workflow', 'describe', '--workflow-id', `${json.id}/1`, '--output', 'json')).json
}

test('an each of 50 inside one of 50 runs, though it has over 2,000 steps at once', { skip }, async (t) => {
  await runNested(t, 50, 50)
})

test('steps that have begun and do not fit in the history go to the next segment, and run once', {
  skip,
}, async (t) => {
  const first = await runNested(t, 40, 40, { padding: 'x'.repeat(14_000) })
  // All of them would take 24 MB.
  const megabytes = first.workflowExecutionInfo.historySizeBytes / 2 ** 20
  assert.ok(megabytes > 16 && megabytes < 20, `the first segment has ${megabytes} MB`)
})

test('a segment that is handed a spent time limit ends at once', { skip }, async (t) => {
  const steps = [{ name: 'one', action: 'shell', run: 'touch ran' }]
  const p = await project(t, { files: { 'a.loop': loopFile({ all: { action: 'subloop', timeout: 1500, steps } }) } })
  const { cli, history, tool, worker } = await temporal(p)
  // A limit runs out between two segments only by chance, so this starts a run from such a handover.
  const { id } = (await cli('run', 'a.loop', '--queue', 'unused', '--detach', '--json')).json
  const [request] = JSON.parse(await history(id)).events[0].workflowExecutionStartedEventAttributes.input.payloads
  const start = { segment: 1, handover: { placements: {}, deadlines: { '1500 all': -1 } } }
  const args = ['--input', Buffer.from(request.data, 'base64').toString(), '--input', JSON.stringify(start)]
  await tool('workflow', 'start', '--type', 'loopSdkRun', '--task-queue', 'loop-sdk', '--workflow-id', 'late', ...args)
  const { child, ended } = await worker()
  const error = await until(async () => (await cli('show', 'late', '--json')).json.error)
  assert.deepEqual([error, p.exists('ran')], ['the step timed out after 1500 ms', false])
  child.kill()
  assert.doesNotMatch((await ended).stderr, /^temporal:/m)
})
