// Damages the journal of a crashed run, and resumes it. DAMAGED_JOURNALS sets how many times.

import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { Loop } from '../../pkg-npm/dist/index.js'
import { project } from '../kit/index.mjs'
import { seeded } from '../kit/random.mjs'

const ROUNDS = Number(process.env.DAMAGED_JOURNALS ?? 200)
const JOURNAL = 'crashed.json.run/journal.jsonl'
const fixture = (name) => readFileSync(new URL(`../fixtures/format-1/${name}`, import.meta.url), 'utf8')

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

test('a damaged journal resumes, or is refused by name and left alone', async (t) => {
  const p = await project(t)
  const grow = (ctx) => ctx.get('list').push('x'.repeat(600))
  const loop = new Loop('stored')
    .step('set', (ctx) => ctx.set('bytes', Buffer.from([1, 2, 3])).set('list', []))
    .step('grow', grow)
    .step('grow', grow)
    .step('grow', grow)
    .effect('receipt', () => 'paid', { key: 'order-1' })
    .suspend('answer', () => {})
  const endings = new Set()
  for (let seed = 0; seed < ROUNDS; seed++) {
    const journal = damaged(fixture(JOURNAL), seed)
    p.write('crashed.json', fixture('crashed.json'))
    p.write(JOURNAL, journal)
    const log = await loop.run({ quiet: true, resumeFrom: p.path('crashed.json') }).catch(({ message }) => {
      assert.match(
        message,
        /journal\.jsonl(:\d+: the journal)? is damaged|journal\.jsonl:\d+ has format/,
        `seed ${seed}`,
      )
      assert.equal(p.read(JOURNAL), journal)
      return { status: 'refused' }
    })
    assert.doesNotMatch(log.error ?? '', /crashed|deserialize/, `seed ${seed}`)
    endings.add(log.status)
  }
  assert.ok(endings.has('completed') && endings.has('refused'))
})
