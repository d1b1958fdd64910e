// The runs that each release left behind go on, with no finished step repeated.

import assert from 'node:assert/strict'
import { readdirSync, readFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { test } from 'node:test'
import { ROOT, setUp } from '../fixtures/scenarios.mjs'
import { recordsOf, withChecksums } from '../kit/journal.mjs'

const fixtures = new URL('../fixtures/', import.meta.url)
const JOURNAL = '.loop/runs/stored/journal.jsonl'

async function stored(t, folder, name) {
  const p = await setUp(t, name)
  const text = readFileSync(new URL(`${folder}/${name}.jsonl`, fixtures), 'utf8')
  const journal = withChecksums(text.replaceAll(ROOT, dirname(p.dir)))
  p.write(JOURNAL, journal)
  p.write('~/fixed', '')
  return { ...p, journal }
}

for (const folder of readdirSync(fixtures).filter((name) => name.startsWith('runs-'))) {
  test(`${folder}: a crashed each goes on at its item, and keeps its old lines as they were`, async (t) => {
    const p = await stored(t, folder, 'crashed-each')
    const { json } = await p.cli('resume', '--json')
    assert.deepEqual([json.outputs.all, p.read('~/ran')], [['did a', 'did b', 'did c', 'did d'], 'c\nd\n'])
    assert.ok(p.read(JOURNAL).startsWith(p.journal))
    assert.equal((await p.cli('resume', '--plan')).stdout, 'Nothing would run.\n')
    const { steps } = (await p.cli('show', '--json')).json
    assert.deepEqual(
      steps.slice(0, 4).map(({ output }) => output),
      json.outputs.all,
    )
  })

  test(`${folder}: a gate in a worktree is approved, and the work is merged`, async (t) => {
    const p = await stored(t, folder, 'gate-in-worktree')
    const { tree } = recordsOf(p.journal).find(({ type }) => type === 'worktree')
    await p.exec('git', ['worktree', 'add', '-b', tree.branch, tree.path])
    p.write(`${tree.path}/made.txt`, 'new\n')
    const { json } = await p.cli('approve', '--json')
    assert.deepEqual([json.status, json.error, p.read('~/ran')], ['completed', undefined, 'check\n'])
    assert.equal((await p.exec('git', ['show', 'main:made.txt'])).stdout, 'new\n')
  })

  test(`${folder}: a budget still counts what was spent`, async (t) => {
    const p = await stored(t, folder, 'budget')
    const { json } = await p.cli('resume', '--json')
    assert.deepEqual([json.failedStep, json.limitReached, json.usage.inputTokens], ['four', true, 300])
    assert.deepEqual(
      p.requests.map(({ raw }) => raw.includes('Third')),
      [true],
    )
  })
}
