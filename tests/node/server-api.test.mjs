// The server's API: definitions, who may ask, and drafts.

import assert from 'node:assert/strict'
import fs from 'node:fs'
import { request } from 'node:http'
import { test } from 'node:test'
import { createClient } from '../../pkg-npm/dist/client.js'
import { call, loopFile, project, until } from '../kit/index.mjs'
import { serve } from '../kit/server.mjs'

const STAGE = { name: 'look', agent: 'plan', objective: 'Look' }
const ECHO = loopFile({ say: { action: 'shell', run: 'echo {{word}}' } })

/** Unlike `fetch`, it can set any header. */
function send(url, method, headers, body) {
  return new Promise((resolve, reject) => {
    const sent = request(url, { method, headers }, async (response) => {
      const json = JSON.parse(Buffer.concat(await response.toArray()))
      resolve(Object.assign([response.statusCode, json.name], { json }))
    })
    sent.on('error', reject).end(body)
  })
}
const answer = async (...args) => [...(await send(...args))]

test('a definition is saved by name, changed in part, and deleted', async (t) => {
  const p = await project(t, { files: { 'other/a.txt': '' } })
  const { loop, client, url, token } = await serve(p)
  const trigger = { kind: 'interval', everyMs: 3_600_000 }
  const first = await loop.upsert({ name: 'a', stages: [STAGE], trigger, maxRuns: 3 })
  assert.deepEqual([first.timeoutMs, first.enabled, first.directory], [3_600_000, true, p.dir])
  const again = await loop.upsert({ ...first, maxRuns: 4 })
  assert.deepEqual([again.id, again.nextRunAt, again.maxRuns], [first.id, first.nextRunAt, 4])

  const { id } = first
  assert.deepEqual(
    [(await loop.toggle({ id })).nextRunAt, (await loop.upsert({ name: 'a', stages: [STAGE], trigger })).enabled],
    [null, false],
  )
  const changed = await loop.update({ id, name: 'b', trigger: null })
  assert.deepEqual([changed.name, changed.trigger, changed.stages], ['b', { kind: 'manual' }, [STAGE]])

  const other = createClient({ baseUrl: url, token, directory: p.path('other') }).loop
  assert.notEqual((await other.upsert({ name: 'b', stages: [STAGE] })).data.id, id)
  assert.deepEqual([(await other.list()).data.length, (await loop.list()).length], [1, 2])
  for (const template of await loop.templates()) await loop.upsert(template)

  assert.equal(await loop.delete({ id }), true)
  assert.deepEqual(await client.get({ id }), {
    data: undefined,
    error: { name: 'NotFound', data: { message: `there is no loop with the id "${id}"` } },
  })
})

test('a definition that could not run is refused, with the place and the cause', async (t) => {
  const p = await project(t, { files: { 'echo.loop': ECHO, 'bad.loop': loopFile({ a: { action: 'lgo' } }) } })
  const { client, loop } = await serve(p)
  const file = (name) => ({ stages: undefined, file: name })
  for (const [change, message] of [
    [{ maxruns: 1 }, /unknown field "maxruns"/],
    [{ stages: [{ ...STAGE, tokenbudget: 1 }] }, /^stages\[0\]: unknown field "tokenbudget"/],
    [{ stages: [{ ...STAGE, agent: 'root' }] }, /^stages\[0\]\.agent: "root" is not one of plan, build/],
    [{ stages: [STAGE, STAGE] }, /^stages\[1\]\.name/],
    [{ file: 'echo.loop' }, /either "stages" or "file"/],
    [{ maxRuns: 0 }, /^maxRuns/],
    [{ trigger: { kind: 'daily' } }, /^trigger\.kind/],
    [{ trigger: { kind: 'cron', expression: '61 * * * *' } }, /^trigger\.expression/],
    [{ trigger: { kind: 'cron', expression: '0 0 30 2 *' } }, /never comes/],
    [{ trigger: { kind: 'cron', expression: '0 0 * * *', timezone: 'Mars' } }, /^trigger\.timezone/],
    [{ worktree: { branch: '--force' } }, /^worktree\.branch/],
    [file('gone.loop'), /gone\.loop: no such file/],
    [file('bad.loop'), /bad\.loop:5:9: .*"lgo"/],
    [{ ...file('echo.loop'), trigger: { kind: 'interval', everyMs: 1000 } }, /word/],
    [{ ...file('echo.loop'), sandbox: true }, /step "say" cannot run in a sandbox/],
  ]) {
    const { error } = await client.upsert({ name: 'a', stages: [STAGE], ...change })
    assert.equal(error?.name, 'ValidationError', JSON.stringify(change))
    assert.match(error.data.message, message)
  }
  p.write('.loop/settings.json', '{ "agents": {\n  "plan": { "tools": ["Bash"] } } }')
  assert.match(
    (await client.upsert({ name: 'a', stages: [STAGE] })).error.data.message,
    /settings\.json:2:3: "plan" is built in/,
  )
  assert.deepEqual(await loop.list(), [])
})

test('every request needs a token that has not been revoked', async (t) => {
  const p = await project(t)
  const { url, loop, stop } = await serve(p)
  const { id } = await loop.upsert({ name: 'a', stages: [STAGE] })
  for (const path of ['', `/${id}`, `/${id}/run`, `/${id}/webhook`, '/events', '/runs/recent', '/generate', '/x/y/z']) {
    for (const method of ['GET', 'POST', 'PUT', 'DELETE']) {
      assert.deepEqual(await answer(`${url}/loop${path}`, method, {}), [401, 'Unauthorized'], `${method} ${path}`)
    }
  }

  const token = (await p.cli('token', 'create', '--label', 'CI')).stdout.trim()
  const listed = async () => (await p.cli('token', 'list', '--json')).json[0]
  assert.equal((await listed()).lastUsedAt, null)
  const ask = `import { createClient } from 'loop-sdk/client'
    const { data, error } = await createClient({ baseUrl: '${url}' }).loop.list()
    console.log(data?.length ?? error.name)`
  const local = `~/.loopdeloop/servers/${new URL(url).port}.token`
  assert.deepEqual([(await p.script(ask)).stdout, fs.statSync(p.path(local)).mode & 0o777], ['1\n', 0o600])
  p.env.LOOP_SDK_TOKEN = token
  assert.equal((await p.script(ask)).stdout, '1\n')
  assert.ok((await listed()).lastUsedAt)
  for (const name of fs.readdirSync(p.path('.loop/server'))) assert.ok(!p.read(`.loop/server/${name}`).includes(token))

  const events = (await createClient({ baseUrl: url, token }).loop.events()).data[Symbol.asyncIterator]()
  assert.deepEqual((await events.next()).value, { type: 'ready' })
  assert.equal((await p.cli('token', 'revoke', (await listed()).id)).code, 0)
  assert.equal((await p.script(ask)).stdout, 'Unauthorized\n')
  await loop.pause({ id })
  assert.ok((await events.next()).done)
  assert.equal((await p.cli('token', 'revoke', 'nope')).code, 1)

  assert.deepEqual([(await stop()).code, p.exists(local), (await p.script(ask)).stdout], [143, false, 'Unreachable\n'])
})

test('a foreign Host or Origin, and an oversized or malformed body, are refused', async (t) => {
  const { url, token, loop } = await serve(await project(t), '--allow-host', 'loops.example')
  const authorization = `Bearer ${token}`
  const put = (headers, body = JSON.stringify({ name: 'a', stages: [STAGE] })) =>
    answer(`${url}/loop`, 'PUT', { authorization, ...headers }, body)
  for (const headers of [
    { host: 'other.example' },
    { host: '127.0.0.1.other.example' },
    { origin: 'http://other.example' },
    { origin: 'null' },
    { origin: 'http://127.0.0.1:1' },
  ]) {
    assert.deepEqual(await put(headers), [403, 'Forbidden'], JSON.stringify(headers))
  }
  const deep = `{"vars":${'['.repeat(100_000)}${']'.repeat(100_000)}}`
  for (const body of ['{', '[]', 'null', Buffer.from([0xff]), deep])
    assert.deepEqual(await put({}, body), [400, 'ValidationError'])
  // A declared length is refused before the body comes, and the server then hangs up. Sending one would race with that.
  const tooLarge = Buffer.alloc((16 << 20) + 1, ' ')
  assert.deepEqual(await put({ 'content-length': tooLarge.length, connection: 'close' }, ''), [413, 'ValidationError'])
  assert.deepEqual(await put({ 'transfer-encoding': 'chunked' }, tooLarge), [413, 'ValidationError'])
  assert.deepEqual(await loop.list(), [])
  for (const headers of [{ origin: url }, { host: 'loops.example', origin: 'https://loops.example' }]) {
    assert.deepEqual(await put(headers), [200, 'a'])
  }
})

test("a webhook's secret starts only its own loop, once a delivery, with its fields as text", async (t) => {
  const p = await project(t, { files: { 'echo.loop': ECHO } })
  const { url, loop, settled } = await serve(p)
  const definition = { file: 'echo.loop', trigger: { kind: 'webhook' } }
  const [a, b] = [await loop.upsert({ name: 'a', ...definition }), await loop.upsert({ name: 'b', ...definition })]
  assert.equal((await loop.upsert({ name: 'a', ...definition })).secret, undefined)
  const word = "it's $(touch x) {{say}}"
  const post = (path, secret, headers) =>
    send(`${url}/loop/${path}`, 'POST', { authorization: `Bearer ${secret}`, ...headers }, JSON.stringify({ word }))
  for (const path of [`${b.id}/webhook`, `${a.id}/run`, a.id]) assert.equal((await post(path, a.secret))[0], 401)

  const deliver = () => post(`${a.id}/webhook`, a.secret, { 'idempotency-key': '1' })
  const [first, second] = [await deliver(), await deliver()]
  assert.deepEqual([first[0], second.json], [202, first.json])
  const run = await settled(first.json)
  assert.deepEqual([run.trigger, run.steps[0].output, p.exists('x')], ['webhook', word, false])

  const lacking = await send(`${url}/loop/${a.id}/webhook?secret=${a.secret}`, 'POST', {}, '{}')
  assert.match((await settled(lacking.json)).error, /echo\.loop:6:\d+: .*word/)
  const { secret } = await loop.newSecret(a)
  await loop.pause(a)
  assert.deepEqual([(await deliver())[0], (await post(`${a.id}/webhook`, secret))[0]], [401, 400])
})

test('a worker inherits no token', async (t) => {
  const replies = ({ toolResults }) => toolResults[0]?.text ?? call('Bash', { command: 'echo "[$LOOP_SDK_TOKEN]"' })
  const files = { 'a.loop': loopFile({ ask: { prompt: 'p', tools: ['Bash'] } }) }
  const p = await project(t, { replies, files, env: { LOOP_SDK_TOKEN: 'lsk_private' } })
  assert.equal((await p.cli('run', 'a.loop', '--json')).json.outputs.ask, '[]')
  const { loop, settled } = await serve(p)
  const { id } = await loop.upsert({ name: 'a', file: 'a.loop' })
  assert.equal((await settled(await loop.run({ id }))).steps[0].output, '[]')
})

test('a draft goes back with its problems until it is valid, and nothing is scheduled', async (t) => {
  const definition = { name: 'sweep', trigger: { kind: 'interval', everyMs: 1000 }, stages: [STAGE] }
  const block = (text) => `Here:\n\n\`\`\`\n${text}\n\`\`\`\nRESULT: ok`
  const bad = block(JSON.stringify({ ...definition, stages: [{ ...STAGE, agent: 'root' }] }))
  const p = await project(t, {
    replies: [bad, block(JSON.stringify(definition)), bad, bad, bad, bad],
    files: { 'secret.txt': 'hidden' },
  })
  const { loop, client } = await serve(p)
  const draft = await loop.generate({ description: `Sweep @${p.path('secret.txt')}` })
  assert.deepEqual([draft.stages, draft.costUsd > 0, await loop.list(), p.requests[0].tools], [[STAGE], true, [], []])
  assert.match(p.requests[1].prompt, /Sweep @.*"root" is not one of plan, build/s)
  assert.ok(!p.requests[0].raw.includes('hidden'))
  assert.match((await client.generate({ description: 'Again' })).error.data.message, /after 4 tries.*"root"/s)
  await loop.upsert({ ...draft, enabled: false })
})

test('generate writes a checked file', async (t) => {
  const good = loopFile({ say: { action: 'log', message: 'hi' } })
  const p = await project(t, { replies: [good.replace('"log"', 'lgo'), `\`\`\`markdown\n${good}\`\`\``] })
  const { code, stderr } = await p.cli('generate', 'Say', 'hi', '--out', 'a.loop')
  assert.deepEqual([code, p.read('a.loop')], [0, good], stderr)
  assert.match(p.requests[1].prompt, /error\[unknown-action\]/)
  assert.deepEqual([(await p.cli('generate', 'x', '--out', 'a.loop')).code, p.requests.length], [1, 2])
})

test('the server answers while git checks a branch, and keeps what changed meanwhile', async (t) => {
  const p = await project(t)
  const git = (await p.exec('sh', ['-c', 'command -v git'])).stdout.trim()
  const hold = 'touch "$HOME/asked"; until [ -e "$HOME/go" ]; do sleep 0.02; done'
  p.write(`${p.bin}/git`, `#!/bin/sh\ncase "$*" in *check-ref-format*) ${hold};; esac\nexec ${git} "$@"\n`)
  const { loop, client } = await serve(p)
  for (const [meanwhile, expected] of [
    [loop.pause, { enabled: false, error: undefined }],
    [loop.delete, { enabled: undefined, error: 'NotFound' }],
  ]) {
    for (const file of ['~/asked', '~/go']) fs.rmSync(p.path(file), { force: true })
    const { id } = await loop.upsert({ name: 'a', stages: [STAGE] })
    const updated = client.update({ id, worktree: { branch: 'chore/a' } })
    await until(() => p.exists('~/asked'))
    await meanwhile({ id })
    p.write('~/go', '')
    const { data, error } = await updated
    assert.deepEqual({ enabled: data?.enabled, error: error?.name }, expected)
  }
})
