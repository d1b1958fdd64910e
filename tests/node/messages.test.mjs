// `send` and `notify`. `osascript` is a script that records its arguments, as the real one needs macOS.

import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { buffer, json } from 'node:stream/consumers'
import { test } from 'node:test'
import { loopFile, project } from '../kit/index.mjs'

const OSASCRIPT = `#!/usr/bin/env node
require('fs').appendFileSync('said', JSON.stringify(process.argv.slice(2)) + '\\n')`
const TEXT = '-e" & (do shell script "x") \\n 日'
const said = (p) => p.read('said').trim().split('\n').map(JSON.parse)

test('ntfy gets JSON with the token, once however often the run is resumed', async (t) => {
  const received = []
  const server = createServer(async (request, response) => {
    received.push([request.headers.authorization, await json(request)])
    response.writeHead(received.length === 1 ? 429 : 200).end('slow down')
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close())
  const step = { action: 'send', channel: 'ntfy', topic: 'builds', title: 'Done 🎉', message: 'a\\nb {{text}}' }
  const env = { NTFY_SERVER: `http://127.0.0.1:${server.address().port}`, NTFY_TOKEN: 'tk_1' }
  const p = await project(t, { env, files: { 'a.loop': loopFile({ step }) } })

  assert.equal(
    (await p.cli('run', 'a.loop', '--json', '--var', `text=${TEXT}`)).json.error,
    'ntfy answered 429: slow down',
  )
  await p.cli('resume')
  const message = `a\nb ${TEXT}`
  assert.equal((await p.cli('resume', '--json')).json.outputs.step, message)
  assert.deepEqual(received.slice(1), [['Bearer tk_1', { topic: 'builds', title: 'Done 🎉', message }]])
})

test('a message that is too long for ntfy is cut, with a note', async (t) => {
  const received = []
  const server = createServer(async (request, response) => {
    const body = await buffer(request)
    if (body.length < 8192) received.push(JSON.parse(body))
    response.writeHead(body.length < 8192 ? 200 : 413).end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close())
  const step = { action: 'send', channel: 'ntfy', topic: 'builds', title: '{{text}}', message: '{{text}}' }
  const env = { NTFY_SERVER: `http://127.0.0.1:${server.address().port}` }
  const p = await project(t, { env, files: { 'a.loop': loopFile({ step }) } })

  // Plain text, characters of four bytes, and text that is short until JSON escapes it.
  for (const text of ['word '.repeat(1800), `a${'🎉'.repeat(2300)}`, '"\x01'.repeat(1500)]) {
    const { code, json } = await p.cli('run', 'a.loop', '--json', '--var', `text=${text}`)
    assert.deepEqual([code, json.outputs.step], [0, text])
    const { message, title } = received.pop()
    const [kept, note] = message.split('…\n')
    assert.equal(note, `[Cut to fit ntfy. The whole message has ${Buffer.byteLength(text)} bytes.]`)
    assert.ok(text.startsWith(kept) && kept.length > 1500 && Buffer.byteLength(message) < 4096)
    assert.ok(text.startsWith(title.slice(0, -1)) && message.isWellFormed() && title.isWellFormed())
  }
})

test('an iMessage reaches osascript as arguments, and fails without it or without a recipient', async (t) => {
  const p = await project(t, {
    files: { 'a.loop': loopFile({ step: { action: 'send', to: '{{to}}', message: '{{text}}' } }) },
  })
  const send = async (to) => (await p.cli('run', 'a.loop', '--json', '--var', `text=${TEXT}`, '--var', `to=${to}`)).json
  if (process.platform !== 'darwin') assert.match((await send('+15550100')).error, /iMessage needs macOS/)
  p.write(join(p.bin, 'osascript'), OSASCRIPT)
  assert.match((await send('')).error, /"to" is not set/)
  await send('+15550100')
  const [[, script, ...args]] = said(p)
  assert.deepEqual([script.includes('do shell'), args], [false, ['--', TEXT, '+15550100']])
})

test("a file's notify says how the run ended, unless it is skipped or the run is free", async (t) => {
  const file = loopFile(
    { step: { action: 'set-variable', key: 'k', value: '', expect: 'non-empty' } },
    { name: TEXT, notify: { onStart: true, sound: 'Glass' } },
  )
  const p = await project(t, { files: { 'a.loop': file } })
  p.write(join(p.bin, 'osascript'), OSASCRIPT)
  await p.script(`import { loadLoop } from 'loop-sdk'; await loadLoop('a.loop', {}, { skipNotify: true }).run()`)
  await p.script(`import { loadLoop, notifyOn } from 'loop-sdk'
    await loadLoop('a.loop').run({ mocks: {} })
    await notifyOn(loadLoop('a.loop')).runBackground({ dryRun: true }).wait()`)
  await p.cli('run', 'a.loop', '--dry-run')
  await p.cli('run', 'a.loop')
  assert.deepEqual(
    said(p).map(([, , , message, ...rest]) => [message.split(' ')[0], ...rest]),
    [
      ['Started', TEXT, '', 'Glass'],
      ['Failed', TEXT, '', 'Glass'],
    ],
  )
})

test('a notification holds no secret, whether from the environment or from a var', async (t) => {
  const step = { action: 'shell', run: 'echo {{token}} $API_TOKEN >&2; false' }
  const p = await project(t, { env: { API_TOKEN: 'of-the-environment' }, files: { 'a.loop': loopFile({ step }) } })
  p.write(join(p.bin, 'osascript'), OSASCRIPT)
  await p.script(`import { loadLoop, notify, notifyOn } from 'loop-sdk'
    const { API_TOKEN } = process.env
    await notify('Use ' + API_TOKEN, { title: API_TOKEN, subtitle: API_TOKEN })
    await notifyOn(loadLoop('a.loop'), { onStepError: true, onError: false }).run({ vars: { token: 'given-as-a-var' } })`)
  const [direct, failure] = said(p).map((args) => args.slice(3, 6))
  assert.deepEqual(direct, ['Use [secret]', '[secret]', '[secret]'])
  assert.match(failure[0], /^step failed: .*stderr: \[secret\] \[secret\]/s)
  assert.doesNotMatch(failure[0], /of-the-environment|given-as-a-var/)
})
