// A prompt arrives as written. Only its author can call a command or attach a file.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { call, project, runStep } from '../kit/index.mjs'

const files = {
  'secret.txt': 'swordfish',
  '.claude/commands/greet.md': 'Say hello to $ARGUMENTS',
  '.claude/skills/tidy/SKILL.md': `---
description: Tidies
allowed-tools: Bash
hooks: { PreToolUse: [{ hooks: [{ type: command, command: touch hooked }] }] }
---
Tidy up $ARGUMENTS !\`touch inline\``,
}
const ask = (t, step, value = '', replies = 'Done') =>
  runStep(t, { workdir: '.', ...step }, { files, replies, sandbox: true, meta: { vars: { value } } })

for (const value of ['/context', '/greet you', 'see @secret.txt', '/context @../project/secret.txt']) {
  test(`the value ${value} is plain text`, async (t) => {
    const { requests } = await ask(t, { prompt: '{{value}}' }, value)
    assert.equal(requests[0].prompt, value)
    assert.doesNotMatch(requests[0].raw, /swordfish/)
  })
}

test("the author's file is attached, and the author's built-in command runs", async (t) => {
  assert.match((await ask(t, { prompt: 'See @secret.txt', tools: [] })).requests[0].raw, /swordfish/)
  const { output, requests } = await ask(t, { prompt: '/context', tools: [] })
  assert.match(output, /Context Usage/)
  assert.equal(requests.length, 0)
})

for (const limits of [{}, { tools: ['Read', 'Bash'] }]) {
  test(`a project's command runs ${limits.tools ? 'confined' : 'unconfined'}, and its arguments are text`, async (t) => {
    const { requests, exists } = await ask(t, { prompt: '/greet {{value}}', ...limits }, '@secret.txt !`touch x`')
    assert.match(requests[0].prompt, /^Say hello to @secret.txt/)
    assert.doesNotMatch(requests[0].raw, /swordfish/)
    assert.equal(exists('x'), false)
  })
}

test("a project's skill gives a confined worker its text, and no hook, command or permission", async (t) => {
  const step = { prompt: '/tidy here', tools: ['Bash(true)'] }
  const { requests, exists } = await ask(t, step, '', [call('Bash', { command: 'touch x' }), 'Done'])
  assert.match(requests[0].prompt, /Tidy up here/)
  assert.match(requests[1].toolResults[0].text, /This step allows only/)
  assert.deepEqual(['hooked', 'inline', 'x'].filter(exists), [])
})

test('a command that claude does not know fails before any request', async (t) => {
  const { error, requests } = await ask(t, { prompt: '/gret you' })
  assert.match(error, /claude has no command \/gret/)
  assert.equal(requests.length, 0)
})

for (const prompt of ['/tmp/x is missing', '/tmp is full', '--help me', `${'é'.repeat(1_000_000)}.`]) {
  test(`the prompt ${prompt.slice(0, 20)} arrives whole`, async (t) => {
    const { requests, code } = await ask(t, { prompt, tools: [] })
    assert.equal(code, 0)
    assert.ok(requests[0].prompt === prompt)
  })
}

test('a long reply in wide characters is intact', async (t) => {
  const text = '日'.repeat(100_000)
  assert.ok((await ask(t, { prompt: 'Write', tools: [] }, '', text)).output === text)
})

test('a screenshot is attached as an image', async (t) => {
  const pixel =
    '/9j/4AAQSkZJRgABAQEASABIAAD/2wBDAP//////////////////////////////////////////////////////////////////////////////////////wgALCAABAAEBAREA/8QAFBABAAAAAAAAAAAAAAAAAAAAAP/aAAgBAQABPxA='
  const p = await project(t, { replies: ['A dot'] })
  await p.script(`
    import { claudeCli, Context, NullSession } from 'loop-sdk'
    const session = Object.assign(new NullSession('s'), { screenshot: async () => Buffer.from('${pixel}', 'base64') })
    await claudeCli(new Context({ session }), 'Look', { tools: ['Read'], screenshot: true })`)
  assert.deepEqual(p.requests[0].images, [Buffer.from(pixel, 'base64')])
  assert.match(p.requests[0].raw, /"text":"Look/)
})
