// The packed package, installed in a project that has no Rust, on the real `claude`.

import assert from 'node:assert/strict'
import { readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { project } from '../kit/index.mjs'

const checkout = fileURLToPath(new URL('../..', import.meta.url))

const RESEARCH = `---
name: research-topic
model: claude-sonnet-5
vars:
  topic: browser automation
---

## gather
action: claudeCli
prompt: List 5 recent developments in {{topic}}. One line each.

## check
action: verify
assert: "{{gather}} contains exactly 5 items, each about {{topic}}"

## report
action: log
message: "{{gather}}"
`

const TYPED = `import { type LoopEvents, type RunLog, Loop, loadLoop, describeLoop } from 'loop-sdk'
import { each } from 'loop-sdk/flow'
import { agent } from 'loop-sdk/agent'
import { claudeCli } from 'loop-sdk/claude-cli'
import { RetryPlugin } from 'loop-sdk/plugins'

const loop: Loop = loadLoop('a.loop').use(RetryPlugin())
loop.on('step:error', (event: LoopEvents['step:error']) => event.error.stack)
loop.step('a', (ctx) => each(ctx, ['x'], async (item) => (await claudeCli(item, 'hi')).output.trim()))
loop.step('b', async (ctx) => (await agent(ctx, 'hi', { model: 'sonnet' })).text.trim())
export const log: RunLog = await loop.run({ quiet: true })
export const refs: string[] = describeLoop('').referencedVars
// @ts-expect-error There is no such field.
loop.on('usage', (event) => event.dollars)
`

const ALOUD = `import { test } from 'node:test'
import { Loop } from 'loop-sdk'
import { each } from 'loop-sdk/flow'

for (let n = 0; n < 200; n++) {
  test('loop ' + n, async (t) => {
    // The runner's own messages go down the same pipe, between any two of our lines.
    const report = () => t.test('a message')
    const loop = new Loop('été').step('日本', async (ctx) => {
      for (const line of ['→ a', 'a → b', '', 'ab\\n✓']) await report().then(() => ctx.log(line))
      await each(ctx, [1, 2], report)
      await report()
      if (n % 2) throw new Error('no')
    })
    await loop.run()
  })
}
`

test('the tarball', async (t) => {
  const replies = []
  const files = { 'package.json': { private: true, type: 'module' }, 'research.loop': RESEARCH, 'typed.ts': TYPED }
  const p = await project(t, {
    replies,
    files,
    sandbox: true,
    env: { npm_config_offline: 'true', npm_config_update_notifier: 'false' },
  })
  rmSync(join(p.dir, '../node_modules/loop-sdk'))
  for (const tool of ['npm', 'npx']) symlinkSync(realpathSync(join(dirname(process.execPath), tool)), join(p.bin, tool))
  const [{ filename }] = (await p.exec('npm', ['pack', checkout, '--ignore-scripts', '--json'])).json
  // The dependencies are linked from the checkout, as tests use no registry.
  const { dependencies } = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'))
  const links = Object.keys(dependencies).map((name) => join(checkout, 'node_modules', name))
  const installed = await p.exec('npm', ['install', '--no-audit', '--ignore-scripts', filename, ...links])
  assert.equal(installed.code, 0, installed.stderr)

  async function research(...script) {
    const before = p.requests.length
    replies.push(...script)
    const result = await p.exec('npx', ['loop-sdk', 'run', 'research.loop', '--var', 'topic=WASM', '--json'])
    assert.equal(p.requests.length - before, script.length, result.stdout + result.stderr)
    return { code: result.code, log: result.json, requests: p.requests.slice(before) }
  }

  await t.test('passes a good answer', async () => {
    const { code, log, requests } = await research('five lines\nRESULT: ok', 'RESULT: ok')
    assert.deepEqual([code, log.status, log.outputs.gather], [0, 'completed', 'five lines'])
    assert.deepEqual([log.usage.inputTokens, log.usage.costUsd > 0], [200, true])
    assert.equal(requests[0].prompt, 'List 5 recent developments in WASM. One line each.')
    assert.deepEqual([requests[0].model, requests[1].tools], ['claude-sonnet-5', []])
  })

  await t.test('repairs a bad answer by reflexion', async () => {
    const { code, log, requests } = await research(
      'four lines',
      'RESULT: failed — one short',
      'five lines',
      'RESULT: ok',
    )
    assert.deepEqual([code, log.outputs.gather], [0, 'five lines'])
    assert.match(requests[2].prompt, /^List 5 .*four lines.*<critique>\none short\n<\/critique>/s)
    assert.match(requests[3].prompt, /five lines contains exactly 5 items/)
  })

  await t.test('fails an answer that stays bad', async () => {
    const { code, log } = await research('four', 'RESULT: failed — short', 'three', 'RESULT: failed — shorter')
    assert.deepEqual([code, log.status, log.failedStep], [1, 'failed', 'check'])
    assert.match(log.steps[1].error, /claude reported: shorter/)
  })

  await t.test("runs loops aloud under Node's test runner", async () => {
    p.write('aloud.test.mjs', ALOUD)
    const { code, stdout, stderr } = await p.exec('node', ['--test', '--test-reporter=tap', 'aloud.test.mjs'])
    assert.equal(code, 0, stdout.slice(-2000) + stderr)
    assert.match(stdout, /^# pass 1600$/m)
    const alone = await p.exec('node', ['--test-reporter=tap', '--test-reporter-destination=stderr', 'aloud.test.mjs'])
    assert.match(alone.stdout, /✓ 日本.*✗ 日本/s)
    assert.doesNotMatch(alone.stdout, /^.{0,2}\P{ASCII}/mu)
  })

  await t.test("runs the README's loop for a user whose only sign-in is an apiKeyHelper", async (t) => {
    const key = p.env.ANTHROPIC_API_KEY
    t.after(() => Object.assign(p.env, { ANTHROPIC_API_KEY: key }) && rmSync(p.path('~/.claude/settings.json')))
    delete p.env.ANTHROPIC_API_KEY
    p.write('~/.claude/settings.json', { apiKeyHelper: 'echo "$VAULT_ITEM"', env: { VAULT_ITEM: 'from-the-helper' } })
    p.write('review.loop', /```markdown\n(.*?)```/s.exec(p.read('node_modules/loop-sdk/README.md'))[1])
    replies.push('parse, in a.js', 'RESULT: ok')
    const { json } = await p.exec('npx', ['loop-sdk', 'run', 'review.loop', '--var', 'folder=src', '--json'])
    assert.deepEqual([json.status, json.outputs.findings], ['completed', 'parse, in a.js'])
    assert.deepEqual(
      p.requests.slice(-2).map(({ headers }) => headers['x-api-key']),
      ['from-the-helper', 'from-the-helper'],
    )
    assert.match((await p.exec('npx', ['loop-sdk', 'doctor'])).stdout, /^ {3}✓ claude/m)
  })

  const { values, types: typeNames } = JSON.parse(
    readFileSync(join(checkout, 'tests/fixtures/interface-0.7.1.json'), 'utf8'),
  )

  await t.test('has every export and bin of 0.7.1, and importing it loads no other package', async () => {
    const imports = Object.entries(values).map(
      ([path, names], n) => `import { ${names.map((name) => `${name} as ${name}${n}`)} } from 'loop-sdk${path}'`,
    )
    const all = Object.values(values).flatMap((names, n) => names.map((name) => name + n))
    const loaded = 'Object.keys(createRequire(import.meta.url).cache).length'
    p.write(
      'exports.mjs',
      `${imports.join('\n')}\nimport { createRequire } from 'node:module'\nconsole.log([${all}].includes(undefined), ${loaded})`,
    )
    assert.equal((await p.exec('node', ['exports.mjs'])).stdout, 'false 1\n')
    const ping = `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' })}\n`
    assert.deepEqual((await p.exec('npx', ['loop-mcp'], { input: ping })).json.result, {})
  })

  await t.test('has types that check', async () => {
    p.write('typed.ts', `${TYPED}\nexport type { ${typeNames} } from 'loop-sdk'\nimport 'loop-sdk/mcp'`)
    const types = ['--types', 'node', '--typeRoots', join(checkout, 'node_modules/@types')]
    const flags = ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2022', ...types]
    const { code, stdout } = await p.exec('node', [
      join(checkout, 'node_modules/typescript/bin/tsc'),
      ...flags,
      'typed.ts',
    ])
    assert.deepEqual([code, stdout], [0, ''])
  })
})
