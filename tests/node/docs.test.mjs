// The README, the docs and the skill: their examples work, and what they name or link to exists.

import assert from 'node:assert/strict'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { transformSync } from 'esbuild'
import { check, runMock } from '../../pkg-npm/dist/index.js'
import { agentProject } from '../kit/agent.mjs'
import { site } from '../kit/browser.mjs'
import { call, project } from '../kit/index.mjs'
import { serve } from '../kit/server.mjs'
import { signedOutProject } from '../kit/sign-in.mjs'

const checkout = fileURLToPath(new URL('../..', import.meta.url))
const read = (path) => readFileSync(join(checkout, path), 'utf8')
const FENCE = /^```(\w*)\n(.*?)^```$/gms

const docs = readdirSync(join(checkout, 'docs')).filter((name) => name.endsWith('.md'))
const pages = ['README.md', 'CHANGELOG.md', 'pkg-npm/skill/SKILL.md', ...docs.map((name) => `docs/${name}`)]
const prose = (page) => read(page).replace(FENCE, '')
const anchors = (text) =>
  [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  )

/** Each fenced block, with its `place`: its page and the heading above it. */
const blocks = pages.flatMap((page) =>
  [...read(page).matchAll(FENCE)].map(({ 1: language, 2: text, index, input }) => {
    const heading = anchors(input.slice(0, index).replace(FENCE, '')).at(-1)
    return { page, place: `${page}#${heading}`, language, text }
  }),
)
const written = (...languages) => blocks.filter(({ language }) => languages.includes(language))
const at = (place, language) => written(language).find((block) => block.place === place).text

/** What the pages ask their reader to save. */
const FILES = {
  'review.loop': at('README.md#loop-sdk', 'markdown'),
  'review.test.yaml': at('docs/testing.md#test-files', 'yaml'),
  'tidy.jsonc': at('docs/flows.md#flows', 'jsonc'),
}
const ANSWER = 'Seven\nRESULT: ok'

function succeeded({ code, stdout, stderr }, what = '') {
  assert.equal(code, 0, `${what}\n${stdout}${stderr}`)
  return stdout
}

test('each link leads to a file of the package, and to a heading in it', () => {
  const packed = ['README.md', ...JSON.parse(read('package.json')).files]
  const dead = pages.flatMap((page) =>
    [...prose(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) => {
      const file = path ? join(dirname(page), path) : page
      const isThere = existsSync(join(checkout, file)) && packed.includes(file.split('/')[0])
      return isThere && (!anchor || anchors(prose(file)).includes(anchor)) ? [] : `${page}: ${link}`
    }),
  )
  assert.deepEqual(dead, [])
  for (const name of docs) assert.ok(read('README.md').includes(`](docs/${name})`), `the README lacks ${name}`)
})

test('each command and flag that a page names exists, and the command line page has every command', async (t) => {
  const p = await project(t)
  const flagsIn = (text) => text.match(/(?<![\w-])--?[a-z][\w-]*/gi) ?? []
  const overview = (await p.cli('--help')).stdout
  const flags = new Map()
  for (const name of ['-p', ...overview.match(/(?<=^ {2})\w+/gm)]) {
    flags.set(name, flagsIn((await p.cli(name, '--help')).stdout))
    assert.match(read('docs/cli.md'), new RegExp(`(\`|loop-sdk )${name}\\b`))
  }
  const ofOtherPrograms = ['--auto', '--no-sandbox', '--remote-debugging-port']
  const anyFlag = [...flagsIn(overview), ...[...flags.values()].flat(), ...ofOtherPrograms]

  // The other two pages are about the repo's own scripts.
  const manual = (page) => !/architecture|speed/.test(page)
  const spans = pages.filter(manual).flatMap((page) => [...prose(page).matchAll(/`([^`]+)`/g)].map((it) => it[1]))
  const lines = written('sh', 'yaml').flatMap(({ text }) => text.replace(/#.*/g, '').split('\n'))
  for (const code of [...spans, ...lines]) {
    const [, named, rest] = /(?:^\s*|npx |run: )loop-sdk (-p|[a-z]+)\b(.*)/s.exec(code) ?? []
    if (named) assert.ok(flags.has(named), code)
    const known = flags.get(named ?? code.split(' ')[0]) ?? (/^--\w/.test(code) && anyFlag)
    if (known) for (const flag of flagsIn(rest ?? code)) assert.ok(known.includes(flag), `${flag} in ${code}`)
  }
})

test('each loop and flow has no problem, and each part of a loop has no error', async () => {
  const elsewhere = ['docs/ci.md#github-actions', 'docs/testing.md#test-files', 'docs/testing.md#mocks']
  const step = '## a\naction: log\nmessage: a\n'
  for (const { place, text } of written('markdown', 'yaml').filter(({ place }) => !elsewhere.includes(place))) {
    const isStepField = /^(if:|#\s)/.test(text)
    const [meta, steps] = text.startsWith('## ') ? ['', text] : isStepField ? ['', step + text] : [text, step]
    const problems = text.startsWith('---')
      ? check(text)
      : check(`---\nname: part\n${meta}---\n${steps}`).filter(({ code }) => code !== 'unknown-ref')
    assert.deepEqual(problems, [], place)
  }
  assert.deepEqual(check(FILES['tidy.jsonc'], { format: 'jsonc' }), [])

  const ask = (name) => `## ${name}\naction: claudeCli\nprompt: a\nonError: skip\n`
  const review = '## review\naction: each\nitems: [a, b, c]\nsteps: [{ name: check, action: verify, assert: a }]\n'
  const loop = `---\nname: mocked\n---\n${['draft', 'plan', 'test'].map(ask).join('')}${review}continueOnError: true`
  const { outputs, failedItems } = await runMock(loop, { mocks: at('docs/testing.md#mocks', 'yaml') })
  assert.deepEqual([outputs.plan, outputs.review[2], failedItems], ['{"files":["a.js","b.js"]}', 'Fine.', 2])
})

test('the settings examples take effect', async (t) => {
  assert.deepEqual(
    written('json', 'jsonc').map(({ place }) => place.replace('docs/', '')),
    [
      'ci.md#permission-rules',
      'flows.md#flows',
      'server.md#stages',
      'sign-in.md#claude-code',
      'workers.md#mcp-servers',
    ],
  )
  const files = {
    '.loop/settings.json': at('docs/ci.md#permission-rules', 'json'),
    '~/.loopdeloop/mcp.json': at('docs/workers.md#mcp-servers', 'json'),
  }
  const write = (name) => call('Write', { file_path: name, content: 'a' })
  const p = await project(t, { files, replies: [write('src/a'), write('b'), ANSWER, ANSWER] })
  succeeded(await p.cli('-p', 'Go'))
  assert.deepEqual([p.exists('src/a'), p.exists('b')], [true, false])
  assert.match((await p.cli('doctor')).stdout, /2 servers: files, tracker/)

  p.write('.loop/settings.json', at('docs/server.md#stages', 'jsonc'))
  const { loop, settled } = await serve(p)
  const { id } = await loop.upsert({ name: 'a', stages: [{ name: 'a', agent: 'tester', objective: 'Go' }] })
  assert.equal((await settled(await loop.run({ id }))).status, 'completed')
  assert.deepEqual(p.requests.at(-1).tools.toSorted(), ['Bash', 'Read'])
})

test('the sign-in examples take effect', async (t) => {
  const p = await signedOutProject(t)
  const example = (...where) => at(...where).replace('https://gateway.example.com', p.url)
  p.write('~/.claude/settings.json', example('docs/sign-in.md#claude-code', 'json'))
  p.write('~/.codex/config.toml', example('docs/sign-in.md#codex', 'toml'))
  p.write(join(p.bin, 'vault'), '#!/bin/sh\necho "$VAULT_ADDR"')
  p.env.GATEWAY_KEY = 'dummy'
  for (const action of ['claudeCli', 'codexCli']) succeeded(await p.step({ action, tools: [] }))
  assert.deepEqual([p.requests[0].headers['x-api-key'], p.requests[1].model], ['https://vault.example.com', 'gpt-5'])
})

test('the shell examples run', async (t) => {
  const p = await project(t, { replies: ANSWER, files: { ...FILES, 'loops/a.loop': FILES['review.loop'] } })
  p.write(join(p.bin, 'npx'), `#!/bin/sh\nshift\nexec node '${join(checkout, 'pkg-npm/dist/cli.cjs')}' "$@"\n`)
  succeeded(await p.exec('git', ['init', '--quiet']))
  // These serve until they are stopped, need Temporal, or take an id. Each has tests of its own.
  const leftOut = /loop-sdk (serve|playground|worker|token revoke)|--temporal/
  const lines = written('sh').flatMap(({ text }) => text.match(/.*npx loop-sdk .*/g) ?? [])
  for (const line of lines.filter((it) => !leftOut.test(it))) {
    assert.doesNotMatch(succeeded(await p.exec('sh', ['-c', `exec 2>&1; ${line}`]), line), /^warning/m, line)
  }
  assert.equal(p.read('message.txt'), 'Seven\n')
})

const LOOP = "import { Loop } from 'loop-sdk'\nconst loop = new Loop('docs')"
const TEXT = `const text = ${JSON.stringify(FILES['review.loop'])}`

/**
 * For each JS example: what it takes for granted (`before`), what to do `after` it, and what all that `prints`.
 * `adapt` points it at the test's own servers.
 */
const SCRIPTS = {
  'README.md#loop-sdk': { after: 'console.log(status, outputs.findings)', prints: /^completed Seven$/m },
  'docs/agent.md#from-code': {
    // The tests have no Google provider, and the scripted model does not speak its API.
    adapt: (text) => text.replace("{ google } from '@ai-sdk/google'", "{ openai as google } from '@ai-sdk/openai'"),
    prints: /Seven.*ask completed/s,
  },
  'docs/api.md#js-api': { prints: /^0\.\d+$.*review completed/ms },
  'docs/api.md#loop': { prints: /^Seven$.*summary completed/ms },
  'docs/browser.md#from-code': {
    adapt: async (text, t) => text.replace('https://example.com', await site(t)),
    prints: /^Shop\n$/,
  },
  'docs/durability.md#checkpoints': { before: `${LOOP}.step('a', () => {})`, prints: /docs completed/ },
  'docs/durability.md#effects': {
    before: `${LOOP}\nconst payments = { charge: (it) => ({ id: it.idempotencyKey }), refund: (id) => console.log('refund', id) }`,
    after: "await loop.step('a', () => Promise.reject('no')).run({ vars: { order: 7 }, compensateOnError: true })",
    prints: /^refund order-7$/m,
  },
  'docs/durability.md#waits': {
    before: `${LOOP}\nconst [farm, url] = [{ submit: console.log }, 'a']`,
    prints: /callbackKey: 'render-1'.*docs completed/s,
  },
  'docs/editors.md#from-code': { before: `${TEXT}.replace('verify', 'verfy')`, prints: /^\d+: unknown-action: / },
  'docs/flows.md#from-javascript': {
    after: 'console.log(result.results[0].output)',
    prints: /^lint: List the problems in lib$/m,
  },
  'docs/query.md#a-live-agent': { prints: /^Seven/ },
  'docs/server.md#the-server': {
    adapt: async (text, _, p) => text.replace('createClient({', `createClient({ baseUrl: '${(await serve(p)).url}',`),
    after: 'console.log((await client.loop.runs({ id: loop.id })).data.length, loop.nextRunAt)',
    prints: /^1 \d/,
  },
  'docs/testing.md#from-node': { after: 'console.log(log.status, passed, problems)', prints: /^completed true \[\]$/m },
  'docs/web.md#on-the-web': { before: TEXT, after: 'console.log(log.status)', prints: /^completed$/m },
}

test('the JS examples run', async (t) => {
  // One needs a page, and the other a Temporal server: web-editor.test.mjs and temporal.test.mjs make the same calls.
  const leftOut = /^docs\/(playground|temporal)\.md/
  const examples = written('js', 'ts').filter(({ place }) => !leftOut.test(place))
  assert.deepEqual(examples.map(({ place }) => place).sort(), Object.keys(SCRIPTS).sort())
  for (const { place, language, text } of examples) {
    await t.test(place, async (t) => {
      const { before = '', after = '', adapt = (it) => it, prints } = SCRIPTS[place]
      const p = await agentProject(t, { replies: ANSWER, files: FILES })
      const source = [before, await adapt(text, t, p), after].join('\n')
      p.write('example.mjs', transformSync(source, { loader: language }).code)
      assert.match(succeeded(await p.exec('node', ['example.mjs'])), prints)
    })
  }
})
