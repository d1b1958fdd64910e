// The editor's answers where users get them: in Chromium, and over the language server's stdio.

import { spawn } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { createMessageConnection } from 'vscode-languageserver/node'
import { complete } from '../../pkg-npm/dist/index.js'
import { pageOpener, serve } from '../../tests/kit/web.mjs'
import { microseconds, report, whileBenching } from '../measure.mjs'
import { proseLoop } from '../sample.mjs'

const root = fileURLToPath(new URL('../..', import.meta.url))
const open = await pageOpener(whileBenching)
const page = await open(`${(await serve(whileBenching, root)).replace(/\/$/, '')}/LICENSE`)
await page.addScriptTag({ path: `${root}/bench/node_modules/js-yaml/dist/js-yaml.min.js` })

const { stdin, stdout } = spawn(process.execPath, [`${root}/pkg-npm/dist/cli.cjs`, 'lsp'])
const server = createMessageConnection(stdout, stdin)
server.listen()
await server.sendRequest('initialize', { capabilities: {} })

for (const count of [20, 2000]) {
  const [text, size] = [proseLoop(count), `of ${count.toLocaleString('en')} prose steps`]
  const inPage = async (/** @type {[string, string]} */ [text, module]) => {
    const [{ check }, yaml] = [await import(module), Reflect.get(globalThis, 'jsyaml')]
    if (check(text).length > 0) throw new Error('the sample has problems')
    const works = [() => check(text), () => text.split(/^(?:---|## .*)$/m).map((section) => yaml.load(section))]
    // A page's clock is coarse, so each work is repeated for a second. The first turn warms it up.
    return [...works, ...works].map((work) => {
      let rounds = 0
      for (const end = performance.now() + 1000; performance.now() < end; rounds++) work()
      return 1000 / rounds
    })
  }
  const [ours, theirs] = (await page.evaluate(inPage, [text, '/pkg-npm/dist/browser/browser.js'])).slice(2)
  report({ work: `\`check\` in Chromium, ${size}`, unit: 'ms', ours, against: 'js-yaml', theirs, most: 1.1 })

  const [uri, offset] = [`untitled:${count}`, text.lastIndexOf('{{') + 2]
  const lines = text.slice(0, offset).split('\n')
  const asked = { textDocument: { uri }, position: { line: lines.length - 1, character: lines.at(-1)?.length } }
  await server.sendNotification('textDocument/didOpen', { textDocument: { uri, text, version: 1, languageId: 'loop' } })
  const served = await microseconds(1000, 50, () => server.sendRequest('textDocument/completion', asked))
  const direct = await microseconds(1000, 50, () => complete(text, offset))
  report({ work: `Completion over LSP, ${size}`, unit: 'ms', ours: served, against: '`complete`', theirs: direct })
}
await server.sendNotification('exit')
await whileBenching.end()
