// What a journal costs when values grow.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { loopFile, project } from '../kit/index.mjs'

const append = (items) => ({
  first: { action: 'set-variable', key: 'all', value: 'start' },
  items: {
    action: 'each',
    items,
    steps: [{ name: 'add', action: 'set-variable', key: 'all', value: '{{all}}{{item}}' }],
  },
})

test('a text that grows by appending costs what was appended, and comes back whole', async (t) => {
  const items = Array.from({ length: 600 }, (_, n) => `${n} "é😀\\`.padEnd(100, '.'))
  const last = { action: 'shell', run: 'test -e fixed && cat > all', stdin: '{{all}}' }
  const p = await project(t, { files: { 'a.loop': loopFile({ ...append(items), last }) } })
  await p.cli('run', 'a.loop', '--quiet')
  const [{ id }] = (await p.cli('runs', '--json')).json
  assert.ok(p.read(`.loop/runs/${id}/journal.jsonl`).length < items.length * 1000)
  p.write('fixed', '')
  assert.match((await p.cli('resume', '--plan')).stdout, /^run +last: it failed\n1 step/)
  assert.equal((await p.cli('resume', '--quiet')).code, 0)
  assert.equal(p.read('all'), `start${items.join('')}`)
  const steps = new Map((await p.cli('show', '--json')).json.steps.map((step) => [step.path, step]))
  assert.equal(steps.get('items[299]/add').output, `start${items.slice(0, 300).join('')}`)
  assert.deepEqual([steps.get('items').output, steps.get('items').outputTooLarge], [undefined, true])
})

test('a secret that is appended in pieces is masked by a show that lacks it', async (t) => {
  const secret = 'k9Xw2mQ7vB4nZ8pL'
  const pieces = ['.'.repeat(5000), ' ', secret.slice(0, 6), secret.slice(6, 12), secret.slice(12)]
  const files = { 'a.loop': loopFile(append(pieces)) }
  const p = await project(t, { files, env: { API_TOKEN: secret } })
  await p.cli('run', 'a.loop', '--quiet')
  delete p.env.API_TOKEN
  const { steps } = (await p.cli('show', '--json')).json
  assert.match(steps.find(({ path }) => path === 'items[4]/add').output, /\. \[secret]$/)
})
