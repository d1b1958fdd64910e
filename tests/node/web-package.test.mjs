// The packed package in Chromium: built by Vite, built by webpack, and with no build at all.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import * as node from '../../pkg-npm/dist/index.js'
import { loopFile } from '../kit/index.mjs'
import { pageOpener, serve, webApp } from '../kit/web.mjs'

const PLAIN = './node_modules/loop-sdk/pkg-npm/dist/browser/browser.js'
const SCHEMA = { type: 'object', required: ['mail'], properties: { mail: { type: 'string', format: 'email' } } }
const LOOP = loopFile({
  ask: { action: 'claudeCli', prompt: 'Who wrote {{what}}?', expect: { schema: SCHEMA }, retries: 1 },
  all: { action: 'each', items: [...'abcdefghijkl'], concurrency: 12, loop: './lib/one.loop' },
  gate: { action: 'approve' },
})
const OPTIONS = {
  vars: { what: '日本 🎉' },
  files: { 'lib/one.loop': loopFile({ say: { action: 'shell', run: 'echo {{item}}' } }) },
  mocks: `ask: {sequence: ['{"mail": "nobody"}', '{"mail": "a@example.com"}']}\nsay: said`,
}

/** Runs wherever the package is loaded, so it has no closure. Its first call is synchronous. */
async function exercise(sdk, text, options) {
  const { referencedVars } = sdk.describeLoop(text)
  const errors = sdk.validateLoopSchema(sdk.parseLoopFile(text.replace('"object"', '"objet"')), ['approve'])
  const retries = []
  const onEvent = (name, data) => name === 'step:retry' && retries.push(data.error.message)
  const { status, outputs, calls } = await sdk.runMock(text, { ...options, onEvent })
  return { referencedVars, errors, retries, status, outputs, calls: calls.map(({ text }) => text).sort() }
}

const EXERCISE = `(${exercise})(sdk, ${JSON.stringify(LOOP)}, ${JSON.stringify(OPTIONS)})`
const worker = (from) =>
  `import * as sdk from '${from}'\n${EXERCISE}.catch(String).then((result) => postMessage(result))`
const main = (from, workerFile) => `import * as sdk from '${from}'
const worker = new Worker(new URL('./${workerFile}', import.meta.url), { type: 'module' })
const answer = new Promise((resolve, reject) => Object.assign(worker, { onmessage: (event) => resolve(event.data), onerror: reject }))
globalThis.results = Promise.all([${EXERCISE}, answer])
`
const SAME = `import { runMock as root } from 'loop-sdk'
import { init, runMock } from 'loop-sdk/browser'
const wasm = new URL('loop-sdk/engine.wasm', import.meta.url)
globalThis.explicit = init(wasm).then(() => root === runMock)`

const TYPED = `import { type LoopEvents, type RunLog, describeLoop, init, runMock } from 'loop-sdk/browser'
import { parseLoopFile } from 'loop-sdk'
await init(fetch('engine.wasm'))
export const log: RunLog = await runMock('', { mocks: { a: 'b' }, onEvent: (_, data) => data as LoopEvents['log'] })
export const names: string[] = [...describeLoop('').referencedVars, parseLoopFile('').meta.name]
// @ts-expect-error There is no such format.
await runMock('', { format: 'toml' })
`

test('the tarball on the web', async (t) => {
  const [app, open] = await Promise.all([
    webApp(t, {
      files: {
        'main.js': `${main('loop-sdk', 'worker.js')}${SAME}`,
        'worker.js': worker('loop-sdk/browser'),
        'plain.html': `<!doctype html><link rel="icon" href="data:,"><script type="module">${main(PLAIN, 'plain-worker.js')}</script>`,
        'plain-worker.js': worker(PLAIN),
        'empty.html': '<!doctype html><link rel="icon" href="data:,">',
        'server.js': `import * as sdk from 'loop-sdk/browser'\nconsole.log(JSON.stringify(await ${EXERCISE}))`,
        'typed.ts': TYPED,
      },
    }),
    pageOpener(t),
  ])
  const expected = await exercise(node, LOOP, OPTIONS)
  assert.deepEqual([expected.status, expected.referencedVars, expected.calls.length], ['completed', ['what'], 15])
  assert.match(expected.errors.join(), /not a valid JSON Schema/)
  assert.match(expected.retries.join(), /\/mail must match format "email"/)

  async function agreesWithNode(url) {
    const page = await open(url)
    assert.deepEqual([await page.evaluate('results'), page.problems], [[expected, expected], []])
    return page
  }

  for (const bundler of ['vite', 'webpack']) {
    await t.test(`built by ${bundler}, it agrees with Node in the page and in a worker`, async (t) => {
      const page = await agreesWithNode(await serve(t, await app.build(bundler)))
      assert.equal(await page.evaluate('explicit'), true)
    })
  }

  await t.test('so it does from a plain script', async (t) => {
    await agreesWithNode(`${await serve(t, app.dir)}/plain.html`)
  })

  await t.test('so it does in Node, which then exits with no warning', async () => {
    const { stdout, stderr } = await app.exec(process.execPath, ['server.js'])
    assert.deepEqual([JSON.parse(stdout), stderr], [expected, ''])
  })

  await t.test('where eval is forbidden, a schema is not blamed and no output passes it', async (t) => {
    const policy = { 'content-security-policy': "script-src 'self' 'wasm-unsafe-eval'" }
    const page = await open(`${await serve(t, app.dir, policy)}/empty.html`)
    const use = async ([from, text, options]) => {
      const sdk = await import(from)
      // Playwright lifts the policy until the page next turns to its event loop.
      await new Promise((resolve) => setTimeout(resolve))
      return [sdk.validateLoopSchema(sdk.parseLoopFile(text), ['approve']), await sdk.runMock(text, options)]
    }
    const [errors, log] = await page.evaluate(use, [PLAIN, LOOP, OPTIONS])
    assert.deepEqual([errors, log.status, page.problems.length], [[], 'failed', 1])
    for (const message of [log.error, page.problems[0]]) assert.match(message, /Policy lacks 'unsafe-eval'/)
  })

  await t.test('init names a missing file, and a long run lets the page cancel it', async (t) => {
    const page = await open(`${await serve(t, app.dir)}/empty.html`)
    const text = loopFile({
      all: {
        action: 'each',
        items: '{{list}}',
        steps: [{ name: 'keep', action: 'set-variable', key: 'k', value: 'v' }],
      },
    })
    const use = async ([from, text]) => {
      const { init, runMock } = await import(from)
      const refusal = await init('/gone.wasm').catch(String)
      await init()
      const controller = new AbortController()
      const onEvent = (name) => void (name === 'step:start' && setTimeout(() => controller.abort()))
      const vars = { list: Array.from({ length: 500_000 }, (_, index) => index) }
      return [refusal, (await runMock(text, { vars, onEvent, signal: controller.signal })).status]
    }
    const [refusal, status] = await page.evaluate(use, [PLAIN, text])
    assert.match(refusal, /gone\.wasm: HTTP 404/)
    assert.equal(status, 'cancelled')
  })

  await t.test("its types check without Node's", async () => {
    const tsc = fileURLToPath(new URL('../../node_modules/typescript/bin/tsc', import.meta.url))
    const flags = '--noEmit --strict --module preserve --target es2022 --customConditions browser'.split(' ')
    const { stdout, code } = await app.exec(process.execPath, [tsc, ...flags, 'typed.ts']).catch((error) => error)
    assert.deepEqual([code, stdout], [undefined, ''])
  })
})
