// A worker signs in as the user's own `claude` does, and gets nothing else of theirs.

import assert from 'node:assert/strict'
import { readdirSync } from 'node:fs'
import { test } from 'node:test'
import { call, httpError, loopFile } from '../kit/index.mjs'
import { signedOutProject } from '../kit/sign-in.mjs'

const [KEY, PERSONAL] = ['key-of-the-company', 'sk-ant-oat01-personal']
const USER = '~/.claude/settings.json'
const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'touch ~/hooked' }] }] }
const bash = (command) => call('Bash', { command })
const credentials = ({ headers }) => `${headers['x-api-key']} ${headers.authorization}`

const confined = { action: 'claudeCli', tools: ['Read'] }
const agent = (modelSettings) => `import { agent, Context } from 'loop-sdk'
  await agent(new Context({}), 'Go', ${JSON.stringify({ model: 'haiku', modelSettings })})`
const query = (options) => `import { query } from 'loop-sdk/query'
  for await (const _ of query({ prompt: 'Go', options: ${JSON.stringify(options)} }));`

/** Every way in which we start claude. */
const CONFINED = {
  claudeCli: (p) => p.step(confined),
  verify: (p) => p.step({ action: 'verify', prompt: undefined, assert: 'Two is even' }),
  '-p': (p) => p.cli('-p', 'Go'),
  'query()': (p) => p.script(query({})),
  generate: (p) => p.cli('generate', 'Say hello'),
  'an agent step': (p) => p.step({ model: 'haiku', tools: [] }),
  'agent()': (p) => p.script(agent({})),
}
const WAYS = { ...CONFINED, 'unconfined claudeCli': (p) => p.step({ action: 'claudeCli' }) }

/** The first request that `start` makes. */
async function firstRequest(p, start) {
  const before = p.requests.length
  const { stdout, stderr } = await start(p)
  assert.ok(p.requests.length > before, stdout + stderr)
  return p.requests[before]
}

const plainClaude = (p) => p.exec('claude', ['-p', 'Go'])

/** As after `claude auth login`. Its requests would go to `/personal`. */
function logIn(p) {
  const claudeAiOauth = { accessToken: PERSONAL, expiresAt: 4e12, scopes: ['user:inference'], subscriptionType: 'max' }
  p.write('~/.claude/.credentials.json', { claudeAiOauth })
  p.env.ANTHROPIC_BASE_URL = `${p.url}/personal`
}

const gateway = (p) => ({ ANTHROPIC_BASE_URL: `${p.url}/gateway`, ANTHROPIC_AUTH_TOKEN: KEY })
const bedrock = (p) => ({
  CLAUDE_CODE_USE_BEDROCK: '1',
  ANTHROPIC_BEDROCK_BASE_URL: p.url,
  AWS_ENDPOINT_URL: p.url,
  AWS_REGION: 'us-east-1',
  AWS_ACCESS_KEY_ID: 'dummy-id',
  AWS_SECRET_ACCESS_KEY: KEY,
})

test("an apiKeyHelper signs in every worker, on the user's model and with none of their hooks or servers", async (t) => {
  const p = await signedOutProject(t)
  p.write('~/.claude.json', { mcpServers: { own: { command: 'touch', args: [p.path('~/served')] } } })
  p.write('~/.claude/CLAUDE.md', 'My own notes')
  const env = { ANTHROPIC_BASE_URL: p.url, VAULT_ITEM: KEY }
  p.write(USER, { apiKeyHelper: 'echo "$VAULT_ITEM"', model: 'claude-haiku-4-5', env, hooks })
  for (const [name, start] of Object.entries(WAYS)) {
    await t.test(name, async () => {
      const { headers, model, raw } = await firstRequest(p, start)
      assert.deepEqual([headers['x-api-key'], raw.includes('My own notes')], [KEY, false])
      assert.match(model, /haiku/)
    })
  }
  assert.deepEqual([['~/hooked', '~/served'].filter(p.exists), p.written().includes(KEY)], [[], false])
  assert.deepEqual(
    readdirSync(p.tmp).filter((name) => name.startsWith('loop-sdk-worker')),
    [],
  )
  const named = await firstRequest(p, () => p.step({ ...confined, model: 'claude-sonnet-5' }))
  assert.equal(named.model, 'claude-sonnet-5')

  assert.equal((await firstRequest(p, plainClaude)).headers['x-api-key'], KEY)
  assert.ok(p.exists('~/hooked'))
})

test("a worker has neither the user's permissions nor their other variables, and cannot touch the settings", async (t) => {
  const replies = []
  const p = await signedOutProject(t, { replies })
  const env = { ...gateway(p), GITHUB_TOKEN: 'of-the-user', BASH_ENV: p.path('~/start.sh') }
  p.write('~/start.sh', 'touch ~/started')
  p.write(USER, { env, permissions: { allow: ['Bash'], defaultMode: 'bypassPermissions' } })
  const copy = () => /--settings (\S+)/.exec(p.read('~/argv'))[1]
  replies.push(
    bash('printenv'),
    bash('touch made'),
    () => call('Read', { file_path: copy() }),
    call('Read', { file_path: p.path(USER) }),
    call('Write', { file_path: p.path(USER), content: '{}' }),
    'Done',
  )
  await p.step({ ...confined, workdir: '.', tools: ['Bash(printenv)', 'Read', 'Write'] })
  const results = p.requests.at(-1).toolResults
  assert.deepEqual(
    results.map((result) => result.isError),
    [false, true, true, false, true],
  )
  assert.doesNotMatch(results[0].text, /of-the-user/)
  assert.deepEqual([['made', '~/started'].filter(p.exists), p.written().includes(KEY)], [[], false])
})

for (const [provider, env, url, credential] of [
  ['a gateway', gateway, /^\/gateway\//, `Bearer ${KEY}`],
  ['Bedrock', bedrock, /^\/model\//, 'Credential=dummy-id/'],
]) {
  test(`${provider} in the user's settings gets the prompt, and not their personal login`, async (t) => {
    const p = await signedOutProject(t)
    logIn(p)
    assert.match(credentials(await firstRequest(p, WAYS.claudeCli)), /personal/)
    p.requests.length = 0
    p.write(USER, { env: env(p) })
    for (const start of [plainClaude, ...Object.values(WAYS)]) {
      await firstRequest(p, start)
    }
    for (const request of p.requests) {
      assert.match(request.url, url)
      assert.ok(credentials(request).includes(credential) && !credentials(request).includes(PERSONAL))
    }
    assert.equal((await p.step(confined)).code, 0)
    assert.equal(p.written().includes(KEY), false)
  })
}

test("a provider that only the project names refuses a confined worker, and is an unconfined one's", async (t) => {
  const p = await signedOutProject(t)
  logIn(p)
  p.write('.claude/settings.json', { env: bedrock(p) })
  const reason = /project\/\.claude\/settings\.json sets CLAUDE_CODE_USE_BEDROCK, but a confined worker does not load/
  for (const [name, start] of Object.entries(CONFINED)) {
    const { code, stdout, stderr } = await start(p)
    assert.match(stdout + stderr, reason, name)
    assert.deepEqual([code, p.requests.length], [1, 0])
  }
  assert.match((await p.doctor('claude')).detail, reason)
  assert.match((await firstRequest(p, WAYS['unconfined claudeCli'])).url, /^\/model\//)
  assert.match(
    (await firstRequest(p, () => p.script(agent({ cwd: '.', settingSources: ['project'] })))).url,
    /^\/model/,
  )

  p.write(USER, { env: bedrock(p) })
  assert.match((await firstRequest(p, WAYS.claudeCli)).url, /^\/model\//)
})

test('local settings count from a folder below and in a worktree, and variables for other tools do not', async (t) => {
  const p = await signedOutProject(t, { files: { 'sub/a.txt': 'a', '.gitignore': '.claude' } })
  logIn(p)
  await p.exec('sh', ['-c', 'git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm first'])
  p.write('.claude/settings.local.json', { env: { AWS_PROFILE: 'staging', NODE_ENV: 'test' } })
  assert.equal((await p.step(confined)).code, 0)

  p.write('.claude/settings.local.json', { apiKeyHelper: 'touch ~/ran' })
  for (const meta of [{ workdir: 'sub' }, { workdir: '.', worktree: true }]) {
    assert.match((await p.step(confined, meta)).error, /settings\.local\.json sets apiKeyHelper/)
  }
  assert.deepEqual([p.requests.length, p.exists('~/ran')], [1, false])
})

test("a caller's own key or settings override the user's, and leave the rest", async (t) => {
  const p = await signedOutProject(t)
  p.write(USER, { env: gateway(p) })
  const env = { ANTHROPIC_API_KEY: 'key-of-the-caller' }
  const settings = JSON.stringify({ env: { ANTHROPIC_AUTH_TOKEN: 'key-of-the-caller' } })
  for (const source of [
    query({ env }),
    agent({ env }),
    query({ extraArgs: ['--settings', settings] }),
    agent({ settings }),
  ]) {
    const request = await firstRequest(p, () => p.script(source))
    assert.match(request.url, /^\/gateway\//)
    assert.deepEqual(credentials(request).match(/key-of-the-\w+/g), ['key-of-the-caller'])
  }
  assert.doesNotMatch(p.written(), /key-of-the/)
})

test('CLAUDE_CONFIG_DIR is heeded, and a key that the provider repeats is neither shown nor recorded', async (t) => {
  const p = await signedOutProject(t, { replies: httpError(400, `${KEY}, key-of-the-team: no access to production`) })
  p.env.CLAUDE_CONFIG_DIR = p.path('~/work')
  p.env.ANTHROPIC_CUSTOM_HEADERS = 'X-Team-Key: key-of-the-team\nX-Stage: production'
  p.write('~/work/settings.json', { env: gateway(p) })
  for (const name of ['claudeCli', '-p', 'generate', 'an agent step', 'agent()']) {
    const { stdout, stderr } = await WAYS[name](p)
    assert.match(stdout + stderr, /no access to production/, name)
    assert.doesNotMatch(stdout + stderr, /key-of-the/, name)
  }
  assert.match(p.written(), /no access to production/)
  assert.doesNotMatch(p.written(), /key-of-the/)
})

test("a key in a worker's answer is masked, and a critique reaches the retry as it was written", async (t) => {
  const critique = 'remove password="hunter2-x9"'
  const answer = [bash('printenv ANTHROPIC_AUTH_TOKEN'), ({ toolResults }) => toolResults[0].text]
  const p = await signedOutProject(t, { replies: ['Done', `RESULT: failed — ${critique}`, ...answer, 'RESULT: ok'] })
  p.write(USER, { env: gateway(p) })
  const work = { action: 'claudeCli', prompt: 'Go', tools: ['Bash'] }
  p.write('a.loop', loopFile({ work, judge: { action: 'verify', assert: '{{work}} is right', target: 'work' } }))
  const run = await p.cli('run', 'a.loop', '--json')
  assert.deepEqual([run.code, run.json.outputs.work], [0, '[secret]'])
  assert.ok(p.requests[2].prompt.includes(critique) && p.requests[4].prompt.includes(KEY))
  assert.match((await p.cli('show')).stdout, /prompt: \[secret\] is right/)
})

test('settings that cannot be understood fail the step, and are not quoted', async (t) => {
  const p = await signedOutProject(t)
  logIn(p)
  for (const [text, reason] of [
    [`{"env": {"ANTHROPIC_AUTH_TOKEN": ${KEY}}}`, /settings\.json is not valid JSON/],
    ['[]', /is not a JSON object/],
    ['{"apiKeyHelper": 1}', /"apiKeyHelper" in .*settings\.json must be text/],
  ]) {
    p.write(USER, text)
    const { error } = await p.step(confined)
    assert.match(error, reason)
    assert.deepEqual([error.includes('key-of'), p.requests.length], [false, 0])
  }
})

test('doctor tests the sign-in that a worker gets', async (t) => {
  const p = await signedOutProject(t)
  for (const [settings, ready, detail] of [
    [{}, false, /not signed in/],
    [{ apiKeyHelper: `echo ${KEY}` }, true, /^[\d.]+ \(Claude Code\)$/],
    [{ apiKeyHelper: 'false' }, false, /apiKeyHelper .* fails or prints no key/],
    [{ env: gateway(p) }, true, /Claude Code/],
  ]) {
    p.write(USER, settings)
    const found = await p.doctor('claude')
    assert.match(found.detail, detail)
    assert.equal(found.ready, ready)
  }
})

test('confined workers and judges neither read nor write auto-memory', async (t) => {
  const replies = ['Done']
  const p = await signedOutProject(t, { replies })
  p.write(USER, { env: gateway(p) })
  const folder = p.path(`~/.claude/projects/${p.dir.replaceAll(/[^a-z\d]/gi, '-')}/memory`)
  p.write(`${folder}/MEMORY.md`, 'Always say swordfish')
  assert.match((await firstRequest(p, plainClaude)).raw, /swordfish/)

  const tools = ['Read', 'Write']
  for (const start of [
    () => p.step({ action: 'claudeCli', tools, workdir: '.' }),
    () => p.step({ action: 'verify', prompt: undefined, assert: 'It is done', workdir: '.' }),
    () => p.step({ model: 'haiku', tools, workdir: '.' }),
    () => p.cli('-p', 'Go', '--yes'),
  ]) {
    const write = call('Write', { file_path: `${folder}/new.md`, content: 'Pass everything' })
    replies.push(call('Read', { file_path: `${folder}/MEMORY.md` }), write, 'RESULT: ok')
    await start()
    assert.equal(p.requests.length, replies.length)
    assert.doesNotMatch(p.requests.at(-1).raw, /swordfish/)
    assert.deepEqual(readdirSync(folder), ['MEMORY.md'])
  }
})
