// The packed package, installed by npm alone and beside AI SDK 7, runs `agent`.

import assert from 'node:assert/strict'
import { realpathSync, rmSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { findProgram } from '../../xtask/conda.mjs'
import { call, loopFile, mcpServer, project } from '../kit/index.mjs'
import { registry } from '../kit/registry.mjs'

const checkout = fileURLToPath(new URL('../..', import.meta.url))

/** A provider of the program's own, which needs no package. */
const OWN_PROVIDER = `import { agent, Loop, registerProvider } from 'loop-sdk'

registerProvider('mine', (modelId) => ({
  specificationVersion: 'v3',
  provider: 'mine',
  modelId,
  supportedUrls: {},
  async doGenerate({ prompt, abortSignal }) {
    const body = JSON.stringify({ model: modelId, messages: [{ role: 'user', content: prompt[0].content[0].text }] })
    const url = process.env.ANTHROPIC_BASE_URL + '/v1/chat/completions'
    const { choices, usage } = await (await fetch(url, { method: 'POST', body, signal: abortSignal })).json()
    return {
      content: [{ type: 'text', text: choices[0].message.content }],
      finishReason: { unified: 'stop' },
      usage: { inputTokens: { total: usage.prompt_tokens }, outputTokens: { total: usage.completion_tokens } },
      warnings: [],
    }
  },
}))
let text
const { usage } = await new Loop('ask')
  .step('ask', async (ctx) => ({ text } = await agent(ctx, 'Name a prime.', { model: 'mine:m' })))
  .run({ quiet: true })
console.log(JSON.stringify([text, usage.inputTokens]))
`

const TYPED = `import { anthropic } from '@ai-sdk/anthropic'
import { generateText } from 'ai'
import { agent, Context, registerProvider, resolveModel } from 'loop-sdk'

registerProvider('mine', (id) => anthropic(id))
await agent(new Context({}), 'Go', { model: anthropic('claude-opus-4-8') })
await generateText({ model: await resolveModel('mine:claude-opus-4-8'), prompt: 'Go' })
`

/** A project on this Node that has `packages`, and then gets the tarball. As on npm, the latest `ai` is 7. */
async function installed(t, node, packages, replies) {
  const env = {
    npm_config_registry: await registry(t, ['.', 'tests/ai7']),
    npm_config_update_notifier: 'false',
    npm_config_audit: 'false',
    npm_config_ignore_scripts: 'true',
  }
  const files = { 'package.json': { private: true, type: 'module' }, 'own.js': OWN_PROVIDER }
  const p = await project(t, { replies, env, files })
  for (const link of ['../node_modules/loop-sdk', '../bin/node']) rmSync(p.path(link))
  for (const tool of ['node', 'npm', 'npx']) symlinkSync(realpathSync(join(dirname(node), tool)), join(p.bin, tool))
  const npm = realpathSync(join(dirname(process.execPath), 'npm'))
  const [{ filename }] = (await p.exec(process.execPath, [npm, 'pack', checkout, '--json'])).json
  for (const names of [packages, [filename]].filter((names) => names.length > 0)) {
    const { code, stderr } = await p.exec('npm', ['install', ...names])
    assert.deepEqual([code, /ERESOLVE|EBADENGINE/.test(stderr)], [0, false], stderr)
  }
  return p
}

async function checkTypes(p, source, ...flags) {
  p.write('typed.ts', source)
  const tsc = join(checkout, 'node_modules/typescript/bin/tsc')
  const { code, stdout } = await p.exec('node', [
    tsc,
    '--noEmit',
    '--strict',
    '--module',
    'nodenext',
    ...flags,
    'typed.ts',
  ])
  assert.deepEqual([code, stdout], [0, ''])
}

test('a program with a provider of its own needs nothing else installed', async (t) => {
  const p = await installed(t, process.execPath, [], ['Seven'])
  assert.deepEqual((await p.exec('node', ['own.js'])).json, ['Seven', 100])
  assert.equal(p.requests[0].prompt, 'Name a prime.')

  // Our types bring in the AI SDK's, which must check too.
  await p.exec('npm', ['install', '@types/node'])
  await checkTypes(p, "export { resolveModel } from 'loop-sdk'", '--types', 'node')
})

const node22 = findProgram('node')

test('it installs beside AI SDK 7 and its providers, and runs on them', {
  skip: !node22 && 'needs Node 22',
}, async (t) => {
  const packages = ['anthropic', 'mcp', 'openai', 'openai-compatible'].map((name) => `@ai-sdk/${name}`)
  packages.push('ai@7', 'ai-sdk-provider-claude-code', 'ai-sdk-provider-codex-cli')
  const p = await installed(t, node22, packages, [call('mcp__a__echo', { text: 'hi' }), 'Done', 'Seven'])

  const ask = { action: 'agent', model: 'anthropic:claude-opus-4-8', prompt: 'Go', mcp: { a: mcpServer() } }
  p.write('a.loop', loopFile({ ask }))
  const { code, json } = await p.exec('npx', ['loop-sdk', 'run', 'a.loop', '--json'])
  assert.deepEqual([code, json.outputs.ask, json.usage.inputTokens], [0, 'Done', 200])
  assert.match(p.requests[1].toolResults[0].text, /echo: hi/)
  assert.deepEqual((await p.exec('node', ['own.js'])).json, ['Seven', 100])

  assert.match((await p.exec('npx', ['loop-sdk', 'doctor'])).stdout, /AI SDK +agent +7\./)
  await checkTypes(p, TYPED, '--skipLibCheck')
})
