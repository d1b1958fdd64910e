// A worker reaches the provider that the user's own `codex` does, and gets nothing else from their `config.toml`.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { call, httpError } from '../kit/index.mjs'
import { signedOutProject } from '../kit/sign-in.mjs'

const KEY = 'key-of-the-company'
const CONFIG = '~/.codex/config.toml'
const codexCli = { action: 'codexCli', tools: ['Bash'], workdir: '.' }
const agent = (modelSettings) => `import { agent, Context } from 'loop-sdk'
  await agent(new Context({}), 'Go', ${JSON.stringify({ model: 'codex:users-model', modelSettings })})`

const config = (url, provider, top = '') => `${top}
model = "users-model"
model_provider = "our.gateway"
developer_instructions = "My own notes"
check_for_update_on_startup = false
analytics.enabled = false

[mcp_servers.own]
command = "touch"
args = ["served"]

[model_providers."our.gateway"]
name = "Gateway"
base_url = "${url}/v1"
request_max_retries = 0
stream_max_retries = 0
query_params = { api-version = "1" }
${provider}
`

const seen = ({ url, model, headers }) => [url, model, headers.authorization, headers['x-team-key']]

for (const [kind, provider] of Object.entries({
  'a variable': 'env_key = "GATEWAY_KEY"',
  'a token and headers': `experimental_bearer_token = "${KEY}"\nhttp_headers = { X-Team-Key = "${KEY}-team" }`,
  'a command': `auth = { command = "echo", args = ["${KEY}"] }`,
})) {
  test(`a provider that signs in by ${kind} is called as plain codex calls it`, async (t) => {
    const p = await signedOutProject(t)
    if (provider.includes('GATEWAY_KEY')) p.env.GATEWAY_KEY = KEY
    p.write(CONFIG, config(p.url, provider))
    assert.equal((await p.step(codexCli)).error, undefined)
    assert.equal((await p.step({ model: 'codex:users-model', workdir: '.' })).error, undefined)
    await p.script(agent({ cwd: '.' }))
    assert.deepEqual([p.exists('served'), p.requests.some(({ raw }) => raw.includes('My own notes'))], [false, false])
    assert.deepEqual([p.written().includes(KEY), (await p.doctor('codex')).ready], [false, true])

    await p.exec('codex', ['exec', '--skip-git-repo-check', 'Go'])
    const plain = seen(p.requests[3])
    assert.deepEqual(plain.slice(0, 3), ['/v1/responses?api-version=1', 'users-model', `Bearer ${KEY}`])
    assert.deepEqual(p.requests.map(seen), [plain, plain, plain, plain])
  })
}

test("the worker's commands do not get a token from the file", async (t) => {
  const p = await signedOutProject(t, { replies: [call('exec_command', { cmd: 'env' }), 'Done'] })
  p.write(CONFIG, config(p.url, `experimental_bearer_token = "${KEY}"`))
  await p.step(codexCli)
  assert.match(p.requests[1].toolResults[0].text, /HOME=/)
  assert.equal(p.requests[1].raw.includes(KEY), false)
})

test('a key that the provider repeats is neither shown nor recorded', async (t) => {
  const p = await signedOutProject(t, { replies: httpError(400, `${KEY} has no access`) })
  for (const provider of [`experimental_bearer_token = "${KEY}"`, 'env_key = "GATEWAY_KEY"']) {
    p.write(CONFIG, config(p.url, provider))
    assert.match((await p.step(codexCli)).error, /\[secret\] has no access/)
    p.env.GATEWAY_KEY = KEY
  }
  delete p.env.GATEWAY_KEY
  p.write('~/.codex/.env', `GATEWAY_KEY=${KEY}`)
  assert.match((await p.step(codexCli)).error, /\[secret\] has no access/)
  assert.equal((await p.doctor('codex')).ready, true)
  assert.equal(p.written().includes(KEY), false)
})

test('the credential store is the one that the file names', async (t) => {
  const p = await signedOutProject(t, { files: { '~/.codex/auth.json': { OPENAI_API_KEY: KEY } } })
  for (const [store, authorization] of [
    ['file', `Bearer ${KEY}`],
    ['ephemeral', undefined],
  ]) {
    p.requests.length = 0
    p.write(CONFIG, config(p.url, 'requires_openai_auth = true', `cli_auth_credentials_store = "${store}"`))
    await p.exec('codex', ['exec', '--skip-git-repo-check', 'Go'])
    await p.step(codexCli)
    assert.deepEqual(
      p.requests.map(({ headers }) => headers.authorization),
      [authorization, authorization],
    )
    assert.equal((await p.doctor('codex')).ready, store === 'file')
  }
})

test("a step's model, and agent()'s profile and overrides, come before the file", async (t) => {
  const p = await signedOutProject(t)
  p.env.CODEX_HOME = p.path('~/work')
  const other = `[model_providers.other]\nname = "Other"\nbase_url = "${p.url}/other/v1"`
  p.write('~/work/config.toml', config(p.url, other))
  p.write('~/work/team.config.toml', 'model_provider = "other"')
  await p.step({ ...codexCli, model: 'steps-model' })
  await p.script(agent({ profile: 'team' }))
  const configOverrides = {
    model_provider: 'own',
    model_providers: { own: { name: 'Own', base_url: `${p.url}/own/v1` } },
  }
  await p.script(agent({ configOverrides }))
  await p.script(agent({ configOverrides: { model_provider: 'other' } }))
  assert.deepEqual(
    p.requests.map(({ url, model }) => `${url.split('/')[1]} ${model}`),
    ['v1 steps-model', 'other users-model', 'own users-model', 'other users-model'],
  )
})

test("the file's own profile chooses the provider, and neither a region code nor a 64-bit number is refused", async (t) => {
  const p = await signedOutProject(t)
  const work = `[profiles.work]\nmodel_provider = "work"
    [model_providers.work]\nname = "Work"\nbase_url = "${p.url}/work/v1"\nquery_params = { region_code = "eu" }`
  p.write(CONFIG, config(p.url, work, 'profile = "work"\ntool_output_token_limit = 9223372036854775807'))
  assert.equal((await p.step(codexCli)).error, undefined)
  assert.equal(p.requests[0].url, '/work/v1/responses?region_code=eu')
})

test('a file that is broken, or whose key could only go in argv, fails the step and doctor', async (t) => {
  const p = await signedOutProject(t)
  for (const [text, reason] of [
    [`\nmodel_provider = ${KEY}`, /config\.toml is not valid TOML at line 2/],
    [
      config(p.url, '').replace('api-version = "1"', `api-key = "${KEY}"`),
      /query_params\.api-key .* holds a credential/,
    ],
    [config(p.url, 'env_key = "GATEWAY_KEY"'), /GATEWAY_KEY/],
  ]) {
    p.write(CONFIG, text)
    const [{ error }, { ready, detail }] = [await p.step(codexCli), await p.doctor('codex')]
    for (const message of [error, detail]) assert.match(message, reason)
    assert.deepEqual([ready, p.requests.length, (detail + p.written()).includes(KEY)], [false, 0, false])
  }
})
