// Secrets are masked in all that people are shown or sent, and in nothing that steps or a resume work with.

import assert from 'node:assert/strict'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { test } from 'node:test'
import { Loop, loadLoop } from '../../pkg-npm/dist/index.js'
import { call, loopFile, mcpServer, project } from '../kit/index.mjs'
import { seeded } from '../kit/random.mjs'
import { serve } from '../kit/server.mjs'
import { skip, temporal } from '../kit/temporal.mjs'

const GIVEN = 'Zq7-given-as-a-var-Wx9'
const EXPORTED = 'Kp4/from+the=environment-Jm2'
/** In parts, so that no scanner takes this file for a leak. */
const KEY = ['ghp', '_a1B2c3D4e5F6g7H8i9J0k1L2m3'].join('')
const VAR = ['--var', `token=${GIVEN}`]
const env = { API_TOKEN: EXPORTED }
const shell = (run, more) => ({ action: 'shell', run, ...more })

/** It must hold a mask, and neither end of any secret. */
function assertMasked(shown, secrets = [GIVEN, EXPORTED, KEY]) {
  const text = typeof shown === 'string' ? shown : JSON.stringify(shown)
  for (const piece of secrets.flatMap((it) => [it.slice(0, 6), it.slice(-6)])) assert.ok(!text.includes(piece), text)
  assert.match(text, /\[secret\]/)
}

/** It fails at its last step until there is a file `ok`. */
const LEAKY = loopFile({
  both: shell('echo once >> count; echo {{token}} $API_TOKEN'),
  tell: { action: 'log', message: 'got {{both}}' },
  deploy: shell('set -x; : {{token}} $API_TOKEN; test -e ok && echo {{both}} > used'),
})

test('the CLI shows no secret, also without the variable, and a resume has the real values', async (t) => {
  const p = await project(t, { env, files: { 'a.loop': LEAKY } })
  for (const flags of [[], ['--quiet'], ['--dry-run'], ['--output-format', 'stream-json'], ['--json']]) {
    assertMasked(await p.cli('run', 'a.loop', ...VAR, ...flags))
  }
  delete p.env.API_TOKEN
  for (const command of ['show', 'show --json', 'runs --json']) assertMasked(await p.cli(...command.split(' ')))
  assert.deepEqual((await p.cli('show', '--json')).json.vars, { token: '[secret]' })

  p.write('ok', '')
  p.write('count', '')
  const resumed = await p.cli('resume', '--json')
  assert.deepEqual([resumed.code, resumed.json.outputs.both], [0, '[secret] [secret]'])
  assert.deepEqual([p.read('used'), p.read('count')], [`${GIVEN} ${EXPORTED}\n`, ''])
})

test('a secret that no step gave out is not written to the journal', async (t) => {
  const p = await project(t, { env, files: { 'a.loop': loopFile({ use: shell('test -n "$API_TOKEN"') }) } })
  const { code, json } = await p.cli('run', 'a.loop', '--json')
  const folder = p.path(`.loop/runs/${json.id}`)
  const saved = readdirSync(folder).filter((name) => name.endsWith('.jsonl'))
  assert.deepEqual([code, saved.map((name) => p.read(join(folder, name)).includes(EXPORTED))], [0, [false]])
})

test('a value is known as a secret however the run comes by its name', async (t) => {
  const values = Array.from({ length: 5 }, (_, n) => `${n}Rv-not-for-show-Tb${n}`)
  const files = {
    ...Object.fromEntries(values.map((value, n) => [`${n}.txt`, value])),
    'sub.loop': loopFile({ say: { action: 'log', message: '{{password}}' } }),
    'a.loop': loopFile({
      'get-token': shell('cat 0.txt'),
      login: shell('cat 1.txt'),
      use: shell('true', { env: { SERVICE_TOKEN: '{{login}}' } }),
      read: shell('cat 2.txt'),
      sub: { action: 'sub', loop: 'sub.loop', vars: { password: '{{read}}' } },
      reply: shell(`printf '{"access_token": "%s"}' $(cat 3.txt)`),
      traced: shell(`set -x; DB_PASSWORD=$(cat 4.txt); false $DB_PASSWORD $(cat 3.txt)`),
    }),
  }
  const p = await project(t, { files })
  const run = await p.cli('run', 'a.loop', '--json')
  assert.equal(run.json.failedStep, 'traced')
  assertMasked(run, values)
  assertMasked(await p.cli('show'), values)
})

test('a secret is masked where an excerpt cuts it', async (t) => {
  // The engine keeps the end of what a command printed, and the start of an output that breaks its contract.
  const files = {
    'a.loop': loopFile({
      tail: shell('for n in $(seq 400); do printf "%s " $API_TOKEN; done >&2; printf {{pad}} >&2; false', {
        onError: 'skip',
      }),
      head: shell('printf "%65s%s" {{pad}} {{pad}}; echo $API_TOKEN', { expect: 'json' }),
    }),
  }
  const p = await project(t, { files })
  for (const length of [1, 5, 8, 9, 12, 16, 22, 26]) {
    p.env.API_TOKEN = EXPORTED
    assertMasked(await p.cli('run', 'a.loop', '--var', `pad=${'_'.repeat(length)}`))
    delete p.env.API_TOKEN
    assertMasked(await p.cli('show'))
  }
})

test('any secret is masked in any text, as it is, as JSON and in a URL, and the rest is kept', async () => {
  const characters = [...'aZ09-_/+=\'"\\%$.*é日🎉']
  for (let seed = 1; seed <= 200; seed++) {
    const below = seeded(seed)
    const random = (length) => Array.from({ length }, () => characters[below(characters.length)]).join('')
    const [password, before, after] = [`x${random(7 + below(40))}`, '#'.repeat(below(9)), '#'.repeat(below(9))]
    const forms = [password, JSON.stringify(password).slice(1, -1), encodeURIComponent(password)]
    const heard = []
    await new Loop('a')
      .on('log', ({ message }) => heard.push(message))
      .step('say', (ctx) => void forms.map((form) => ctx.log(before + form + after)))
      .run({ quiet: true, vars: { password } })
    assert.deepEqual(heard, Array(3).fill(`${before}[secret]${after}`), `seed ${seed}`)
  }
})

test('a program gets exact outputs and errors in its steps, and masked events, reports and log files', async (t) => {
  const p = await project(t)
  const [thrown, heard, handled] = [new RangeError(`refused ${GIVEN} and ${KEY}`), [], []]
  p.write('a.loop', loopFile({ copy: { action: 'set-variable', key: 'k', value: '{{db.password}}' } }))
  const log = await loadLoop(p.path('a.loop'))
    .on('log', (event) => heard.push(event))
    .on('step:error', ({ error }) => heard.push(error.stack, error instanceof RangeError))
    .step('first', (ctx) => {
      ctx.log('as data', { deep: [ctx.vars.db.password], apiKey: EXPORTED })
      ctx.emitLine(GIVEN)
    })
    .step('second', () => Promise.reject(thrown))
    .run({ quiet: true, vars: { db: { password: GIVEN } }, logDir: p.tmp, onError: (error) => handled.push(error) })
  assert.deepEqual([log.outputs.copy, handled[0] === thrown, heard.at(-1)], [GIVEN, true, true])
  assert.equal(log.error, 'refused [secret] and [secret]')
  assertMasked(heard)
  assertMasked(p.read(join(p.tmp, readdirSync(p.tmp)[0])))
})

test('a recording holds no secret, and replays without them', async (t) => {
  const files = { 'a.loop': `${LEAKY}\n## literal\naction: shell\nrun: echo ${KEY}\n`, ok: '' }
  const p = await project(t, { env, files })
  assert.equal((await p.cli('run', 'a.loop', ...VAR, '--record', 'a.test.yaml')).code, 0)
  assertMasked(p.read('a.test.yaml'))
  delete p.env.API_TOKEN
  assert.match((await p.cli('test')).stdout, /1 test, 0 failed/)
  p.write('a.loop', files['a.loop'].replace(`echo ${KEY}`, `echo again ${KEY}`))
  const failed = await p.cli('test')
  assert.equal(failed.code, 1)
  assertMasked(failed)
})

test("a message, a gate's question and a pull request hold no secret", async (t) => {
  const received = []
  const server = createServer(async (request, response) => response.end(String(received.push(await json(request)))))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close())
  const file = loopFile({
    both: shell('echo {{token}} $API_TOKEN'),
    tell: { action: 'send', channel: 'ntfy', topic: '{{token}}', title: '{{token}}', message: '{{both}}' },
    gate: { action: 'approve', message: 'Use {{both}}?' },
  })
  const p = await project(t, {
    env: { ...env, NTFY_SERVER: `http://127.0.0.1:${server.address().port}` },
    files: { 'a.loop': file },
  })
  const run = await p.cli('run', 'a.loop', ...VAR)
  assert.deepEqual([run.code, received], [3, [{ topic: GIVEN, title: '[secret]', message: '[secret] [secret]' }]])
  assertMasked(run)
  assertMasked(await p.cli('approve', '--reject'))

  p.write(join(p.bin, 'gh'), `#!/bin/sh\nprintf '%s\\n' "$@" > "$HOME/gh"; echo https://git.example/pull/1`)
  const setUp = `git init -q --bare ../r.git; git init -q -b main; git remote add origin ../r.git
    git config user.name a; git config user.email a@example.com; git add a.loop; git commit -qm a; git push -q origin main`
  await p.exec('sh', ['-ec', setUp])
  const script = await p.script(`import { writeFileSync } from 'node:fs'
    import { ensureWorktree, finishWorktree, Loop } from 'loop-sdk'
    const { API_TOKEN } = process.env
    const loop = new Loop('work').step('enter', (ctx) => ensureWorktree(ctx, '.', 'work'))
    const { worktree: tree } = await loop.run({ quiet: true })
    writeFileSync(tree.path + '/b.txt', API_TOKEN)
    console.log(finishWorktree(tree, 'pr', { title: 'Use ' + API_TOKEN, body: 'With ${KEY}' }).branch)`)
  assert.equal(script.code, 0, script.stderr)
  assertMasked(p.read('~/gh'))
  assert.equal((await p.exec('git', ['-C', '../r.git', 'show', `${script.stdout.trim()}:b.txt`])).stdout, EXPORTED)
})

test("a worker gets the real value, and what it does and says is masked, as are its servers' headers", async (t) => {
  const header = 'Hd5-in-the-registry-Nc8'
  const replies = [call('Bash', { command: `echo ${'_'.repeat(183)} ${GIVEN}` }), `RESULT: failed — ${GIVEN} ${header}`]
  const step = { prompt: 'Use {{token}}', tools: ['Bash'], mcp: ['files'] }
  const p = await project(t, { replies, files: { 'a.loop': loopFile({ step }) } })
  p.write('~/.loopdeloop/mcp.json', { files: mcpServer({ FILES_TOKEN: header }) })
  const run = await p.cli('run', 'a.loop', ...VAR, '--output-format', 'stream-json')
  assert.equal(p.requests[0].prompt, `Use ${GIVEN}`)
  assertMasked(run, [GIVEN, header])
  assertMasked(await p.cli('show'), [GIVEN, header])
})

test("a variable with a plain name is a secret once an MCP definition gives it a secret's name", async (t) => {
  const step = { prompt: 'Go', tools: ['mcp__files'], mcp: { files: mcpServer({ TOKEN: `\${TRACKER}` }) } }
  const replies = [call('mcp__files__token'), ({ toolResults }) => toolResults[0].text.replace('token:', 'It is')]
  const p = await project(t, { replies, env: { TRACKER: GIVEN }, files: { 'a.loop': loopFile({ step }) } })
  assert.equal((await p.cli('run', 'a.loop', '--json')).json.outputs.step, 'It is [secret]')
})

test('-p masks a secret that is split between chunks, and loses nothing around it', async (t) => {
  const pem = `-----BEGIN PRIVATE ${'KEY'}-----\n${'MIIEvQ12'.repeat(8)}\n${'AbCd34ef'.repeat(8)}\n-----END PRIVATE KEY-----`
  const content = `first\n${EXPORTED} and ${KEY}\n${pem}\nlast`
  const command = `printf %.12s $API_TOKEN; sleep 4; echo $API_TOKEN | cut -c13-; printf end`
  const replies = [
    { ...call('Write', { file_path: 'a.txt', content }), piece: 5 },
    call('Bash', { command }),
    `It is ${EXPORTED}`,
    `RESULT: failed — bad key ${EXPORTED}`,
  ]
  const p = await project(t, { env, replies })
  const { stdout } = await p.cli('-p', `Use ${EXPORTED}`, '-y', '--output-format', 'stream-json')
  const messages = stdout.trim().split('\n').map(JSON.parse)
  const joined = (type, field) => messages.map(({ event }) => (event?.type === type ? event[field] : '')).join('')
  assertMasked(stdout, [EXPORTED, KEY, 'MIIEvQ12AbCd34ef'])
  assert.match(joined('tool_input_delta', 'partial_json'), /"first\\n\[secret\] and \[secret\]\\n.*KEY-----\\nlast"\}/)
  assert.deepEqual(
    [joined('bash_output', 'chunk'), joined('text', 'content'), messages.at(-1).result],
    ['[secret]\nend', 'It is [secret]', 'It is [secret]'],
  )
  assert.equal(p.read('a.txt'), content)
  assertMasked(await p.cli('-p', 'Again'))
})

test("the server's API shows no secret, and a definition that is sent back keeps its own", async (t) => {
  const p = await project(t, { env, files: { 'a.loop': LEAKY } })
  const fromCli = (await p.cli('run', 'a.loop', ...VAR, '--json')).json
  delete p.env.API_TOKEN
  const { loop, client, settled } = await serve(p)
  const defined = await loop.upsert({ name: 'a', file: 'a.loop', vars: { token: GIVEN } })
  const served = await settled(await loop.run({ id: defined.id }))
  for (const shown of [defined, served, await loop.list(), await loop.recentRuns()]) assertMasked(shown)
  assertMasked(await loop.getRun({ runID: fromCli.id }))

  p.write('ok', '')
  await loop.upsert({ ...defined, maxRuns: 9 })
  await settled(await loop.run({ id: defined.id }))
  assert.equal(p.read('used').trim(), GIVEN)
  assert.match((await client.upsert({ ...defined, name: 'copy' })).error.data.message, /vars\.token: holds \[secret\]/)
})

test("on Temporal, a client masks a worker's secret that it does not have itself", { skip }, async (t) => {
  const p = await project(t, { env, files: { 'a.loop': LEAKY } })
  const { worker, cli, tool } = await temporal(p)
  await worker()
  delete p.env.API_TOKEN
  assertMasked(await cli('run', 'a.loop', '--var', 'token=x', '--output-format', 'stream-json'))
  const run = await cli('run', 'a.loop', '--var', 'token=x', '--json')
  const { id } = run.json
  for (const shown of [run, await cli('show', id), await tool('workflow', 'describe', '-w', id)]) assertMasked(shown)
  p.write('ok', '')
  assertMasked(await cli('resume', id, '--json'))
  assert.equal(p.read('used'), `x ${EXPORTED}\n`)
})
