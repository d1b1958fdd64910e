// The file that an author mentions with `@` reaches the model, or the step fails before it pays.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { agentProject } from '../kit/agent.mjs'

const files = { 'prompts/p.md': 'Follow the house rules\nSecond line', 'secret.txt': 'swordfish', 'src/a.js': '' }
const meta = { workdir: '.', vars: { value: 'Upgrade @types/node and read @secret.txt' } }
const setUp = (t, more) => agentProject(t, { replies: 'RESULT: ok', files: { ...files, ...more } })
const claude = (prompt) => ({ action: 'claudeCli', tools: [], prompt })

const WORKERS = {
  claudeCli: claude,
  verify: (assert) => ({ action: 'verify', tools: [], prompt: undefined, assert }),
  codexCli: (prompt) => ({ action: 'codexCli', tools: [], prompt }),
  'an agent on claude-code': (prompt) => ({ model: 'sonnet', tools: [], prompt }),
  'an agent on an API': (prompt) => ({ model: 'anthropic:claude-sonnet-5', prompt }),
}

for (const [name, step] of Object.entries(WORKERS)) {
  test(`${name} gets the author's file once, and never a value's`, async (t) => {
    const p = await setUp(t)
    for (const prompt of ['Do as @prompts/p.md says.', 'Do as @prompts/p.md says. {{value}}']) {
      assert.equal((await p.step(step(prompt), meta)).error, undefined)
      const { raw } = p.requests.at(-1)
      assert.deepEqual([raw.match(/house rules/g)?.length, raw.includes('swordfish')], [1, false])
    }
    assert.match(p.requests.at(-1).raw, /Upgrade @types\/node and read @secret\.txt/)
    assert.match((await p.step(step('Do as @prompts/q.md says'), meta)).error, /@prompts\/q\.md, but there is no/)
    assert.equal(p.requests.length, 2)
  })
}

test("a file that is in the checkout but not in the worker's directory fails the step, for free", async (t) => {
  const p = await setUp(t)
  await p.exec('sh', ['-c', 'git init -q && git add src && git -c user.name=a -c user.email=a@b commit -qm first'])
  for (const [where, advice] of [
    [{ workdir: '.', worktree: true }, /A worktree has only committed files/],
    [{}, /Give the step a workdir/],
    [{ workdir: 'src' }, /A mention starts at the step's workdir/],
  ]) {
    const { error, json } = await p.step(claude('@prompts/p.md'), { ...where, budget: { usd: 1 } })
    assert.match(error, advice)
    assert.deepEqual([p.requests.length, json.usage.costUsd], [0, 0])
  }
})

test('what only looks like a mention stays text', async (t) => {
  const p = await setUp(t)
  const prompt = 'Ask @alice or a@b.md about @types/node, @solana/web3.js, @/lib/a.ts, @Override, @src and `@new.md`'
  assert.equal((await p.step(claude(prompt), meta)).error, undefined)
  assert.ok(p.requests[0].raw.includes(prompt))
})

test("a glob, or a name in the author's code, needs no file, and a value's backticks hide nothing", async (t) => {
  const p = await setUp(t)
  const prompt = 'In @src/*.js and @docs/**/*.md, add `see @new.md` and\n```\n@./x.md\n```'
  assert.equal((await p.step(claude(prompt), meta)).error, undefined)
  await p.step(claude('{{ticks}}\nDo as @prompts/p.md says\n{{ticks}}'), { ...meta, vars: { ticks: '@a\n```' } })
  assert.match(p.requests[1].raw, /house rules/)
})

test('a large file, a range of lines, a quoted name and a name from a var are attached', async (t) => {
  const p = await setUp(t, { 'big.md': `${'word 12345\n'.repeat(20_000)}The end`, 'my notes.md': 'Spaced out' })
  const vars = { file: 'secret.txt' }
  await p.step(claude('See @big.md, @prompts/p.md#L2 and @"my notes.md" and @{{file}}'), { ...meta, vars })
  const found = ['The end', 'Second line', 'house rules', 'Spaced out', 'swordfish']
  assert.deepEqual(
    found.map((text) => p.requests[0].raw.includes(text)),
    [true, true, false, true, true],
  )
})

test('a file that is denied, too large or not text fails the step', async (t) => {
  const settings = { permissions: { deny: ['Read(./secret.txt)'] } }
  const p = await setUp(t, { '.loop/settings.json': settings, 'huge.md': 'x'.repeat(300_000) })
  await p.exec('sh', ['-c', "printf '\\377\\376' | tee a.png > a.bin"])
  for (const [prompt, reason] of [
    ['@secret.txt', /a deny rule forbids reading it/],
    ['@huge.md', /over 256 KiB/],
    ['@a.bin', /not UTF-8/],
    ['@a.png {{value}}', /only claudeCli and verify attach an image/],
  ]) {
    assert.match((await p.step(claude(prompt), meta)).error, reason)
  }
  assert.equal(p.requests.length, 0)
})

test("a command's own file is attached beside a value with an @", async (t) => {
  const p = await setUp(t, { '.claude/commands/work.md': 'Do as @prompts/p.md says: $ARGUMENTS' })
  await p.step(claude('/work {{value}}'), meta)
  const { raw } = p.requests[0]
  assert.deepEqual(
    ['says: Upgrade', 'house rules', 'swordfish'].map((text) => raw.includes(text)),
    [true, true, false],
  )
})

test('reflexion keeps the file, though the answer has an @', async (t) => {
  const p = await agentProject(t, { files, replies: ['See @secret.txt', '{}'] })
  await p.step({ ...claude('Do as @prompts/p.md says'), expect: 'json' }, meta)
  assert.deepEqual([p.requests[1].raw.includes('house rules'), p.requests[1].raw.includes('swordfish')], [true, false])
})
