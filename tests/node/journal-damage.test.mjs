// Damages the journal of a crashed run, and resumes it. DAMAGED_JOURNALS sets how many times.

import assert from 'node:assert/strict'
import { readdirSync, readFileSync } from 'node:fs'
import { test } from 'node:test'
import { Loop } from '../../pkg-npm/dist/index.js'
import { loopFile, project } from '../kit/index.mjs'
import { seeded } from '../kit/random.mjs'

const ROUNDS = Number(process.env.DAMAGED_JOURNALS ?? 200)
const JOURNAL = 'crashed.json.run/journal.jsonl'
const fixture = (format, name) => readFileSync(new URL(`../fixtures/format-${format}/${name}`, import.meta.url), 'utf8')

function damaged(text, seed) {
  const below = seeded(seed)
  const lines = text.split(/(?<=\n)/)
  const at = below(lines.length)
  const [line, column] = [lines[at], below(Math.min(lines[at].length, 250))]
  const record = JSON.parse(line)
  const key = Object.keys(record)[below(Object.keys(record).length)]
  const ways = [
    () => '',
    () => line + lines[below(lines.length)],
    () => line.slice(0, column),
    () => '\0'.repeat(line.length),
    () =>
      line.slice(0, column) + String.fromCharCode(line.charCodeAt(column) ^ (1 << below(7))) + line.slice(column + 1),
    () => `${JSON.stringify({ ...record, [key]: [undefined, null, -1, 0.5, 1e99, 'x', [], {}][below(8)] })}\n`,
  ]
  return lines.with(at, ways[below(ways.length)]()).join('')
}

const STATE = { bytes: Buffer.from([1, 2, 3]), list: Array(3).fill('x'.repeat(600)), receipt: 'paid order-1' }

/** Resumes the fixture's crashed run from `journal`. It gives the refusal, or else the state and the steps that ran. */
async function resume(p, format, journal) {
  const ran = []
  let state
  const grow = (ctx) => ran.push('grow') + ctx.get('list').push('x'.repeat(600))
  const loop = new Loop('stored')
    .step('set', (ctx) => ran.push('set') + ctx.set('bytes', Buffer.from([1, 2, 3])).set('list', []))
    .step('grow', grow)
    .step('grow', grow)
    .step('grow', grow)
    .effect('receipt', (_, key) => ran.push('charge') && `paid ${key}`, { key: 'order-1' })
    .suspend('answer', () => ran.push('ask'))
    .step('last', (ctx) => {
      state = ctx.snapshot()
    })
  p.write('crashed.json', fixture(format, 'crashed.json'))
  p.write(JOURNAL, journal)
  try {
    const { status, error } = await loop.run({ quiet: true, resumeFrom: p.path('crashed.json') })
    return { status, error, state, ran }
  } catch ({ message }) {
    assert.match(message, /journal\.jsonl:\d+(: the journal is damaged| has format)/)
    assert.deepEqual([p.read(JOURNAL), ran], [journal, []])
    return { status: 'refused', line: Number(/jsonl:(\d+)/.exec(message)[1]) }
  }
}

const WHOLE = { status: 'completed', error: undefined, state: { ...STATE, answer: false }, ran: [] }

test('a damaged journal is refused and left alone, or else resumes with the right state and repeats nothing', async (t) => {
  const p = await project(t)
  const endings = new Set()
  for (let seed = 0; seed < ROUNDS; seed++) {
    const resumed = await resume(p, 2, damaged(fixture(2, JOURNAL), seed))
    if (resumed.status !== 'refused') assert.deepEqual(resumed, WHOLE, `seed ${seed}`)
    endings.add(resumed.status)
  }
  assert.deepEqual([...endings].sort(), ['completed', 'refused'])
})

test('a changed byte is refused with its line', async (t) => {
  const [p, whole, below] = [await project(t), fixture(2, JOURNAL), seeded(1)]
  const places = [0, whole.length - 2, whole.length - 1, ...Array.from({ length: ROUNDS }, () => below(whole.length))]
  for (const at of places) {
    const { line } = await resume(p, 2, whole.slice(0, at) + (whole[at] === '1' ? '9' : '1') + whole.slice(at + 1))
    assert.equal(line, whole.slice(0, at).split('\n').length, `byte ${at}`)
  }
})

for (const format of [1, 2]) {
  test(`a torn last line of format ${format} is dropped`, async (t) => {
    const [p, whole] = [await project(t), fixture(format, JOURNAL)]
    for (const journal of [whole.slice(0, -1), whole.slice(0, -40), `${whole.slice(0, -40)}\0\0\n`, `${whole}\0\0\0`]) {
      assert.deepEqual(await resume(p, format, journal), WHOLE)
    }
  })
}

test('format 1 has no checksums, but its damage never crashes the engine', async (t) => {
  const p = await project(t)
  const endings = new Set()
  for (let seed = 0; seed < ROUNDS; seed++) {
    const { status, error } = await resume(p, 1, damaged(fixture(1, JOURNAL), seed))
    assert.doesNotMatch(error ?? '', /crashed|deserialize/, `seed ${seed}`)
    endings.add(status)
  }
  assert.ok(endings.has('completed') && endings.has('refused'))
})

test("a checkpoint's records are checked too, however the document is formatted", async (t) => {
  const p = await project(t)
  const loop = new Loop('l').step('a', (ctx) => ctx.set('price', 100))
  const options = { quiet: true, resumeFrom: p.path('run.json'), keepCheckpointOnSuccess: true }
  await loop.run(options)
  p.write('run.json', JSON.parse(p.read('run.json')))
  assert.equal((await loop.run(options)).steps[0].status, 'skipped')
  p.write('run.json', p.read('run.json').replace('price\\":100', 'price\\":900'))
  await assert.rejects(loop.run(options), /record 2 in "journal" is damaged/)
})

test('one damaged run stops neither runs nor prune', async (t) => {
  const p = await project(t, { files: { 'a.loop': loopFile({ a: { action: 'set-variable', key: 'k', value: 100 } }) } })
  const damages = [
    (text) => text.replace(/(:"?)100\b/, '$1900'),
    (text) => text.slice(5),
    (text) => text.replace('"format":2', '"format":3'),
    (text) => text,
  ]
  const ids = []
  for (const damage of damages) {
    ids.push((await p.cli('run', 'a.loop', '--json')).json.id)
    const file = `.loop/runs/${ids.at(-1)}/journal.jsonl`
    p.write(file, damage(p.read(file)))
  }
  for (const command of ['resume', 'show'])
    assert.match((await p.cli(command, ids[0])).stderr, /jsonl:2: the journal is damaged/)
  const listed = (await p.cli('runs', '--json')).json.map(({ status }) => status)
  assert.deepEqual(listed, ['completed', 'unreadable', 'unreadable', 'completed'])
  assert.match((await p.cli('prune')).stdout, /^Deleted 2 runs, and left 2/)
  const { stdout, stderr } = await p.cli('prune', '--all')
  assert.match(stdout + stderr, /^Deleted 1 run\.\ncannot delete run .* has format 3/)
  assert.deepEqual(readdirSync(p.path('.loop/runs')).sort(), ['.gitignore', ids[2]])
})
