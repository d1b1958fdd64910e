import assert from 'node:assert/strict'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { request } from 'node:http'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { PlaywrightSession } from '../../pkg-npm/dist/index.js'
import { site, tool } from '../kit/browser.mjs'
import { call, project } from '../kit/index.mjs'

async function open(t) {
  const [url, session] = [await site(t), new PlaywrightSession('s')]
  t.after(() => session.destroy())
  await session.navigate(url)
  return { url, session }
}

test('claude sees the page and clicks in it', async (t) => {
  const url = await site(t)
  const click = ({ toolResults }) =>
    call('mcp__browser__browser_click', { target: /button "Buy" \[ref=(\w+)\]/.exec(toolResults[0].text)[1] })
  const p = await project(t, { replies: [call('mcp__browser__browser_snapshot'), click, 'Bought'] })
  await p.script(`
    import { writeFileSync } from 'node:fs'
    import { claudeCli, Context, PlaywrightSession } from 'loop-sdk'
    const session = new PlaywrightSession('s')
    await session.navigate('${url}')
    await session.prepareMcp()
    const { output } = await claudeCli(new Context({ session }), 'Buy it', { tools: ['Read'], screenshot: true })
    writeFileSync('seen.json', JSON.stringify([output, await session.evaluate('did')]))
    await session.destroy()`)
  assert.deepEqual(JSON.parse(p.read('seen.json')), ['Bought', ['buy']])
  assert.equal(p.requests[0].images[0].toString('hex', 0, 3), 'ffd8ff')
  assert.doesNotMatch(p.requests[0].tools.join(), /run_code/)
  assert.deepEqual(readdirSync(p.dir), ['seen.json'])
})

test('a worker reaches no file and runs no Node code', async (t) => {
  const { url, session } = await open(t)
  const p = await project(t, { files: { 'secret.txt': 'swordfish' } })
  const file = pathToFileURL(p.path('secret.txt')).href
  for (const [name, args, reason] of [
    ['browser_run_code_unsafe', { code: '() => 1' }, /no tool/],
    ['browser_navigate', { url: file }, /web pages only/],
    ['browser_navigate', { url: `view-source:${file}` }, /web pages only/],
    ['browser_tabs', { action: 'new', url: 'chrome://version' }, /web pages only/],
    ['browser_file_upload', { paths: [p.path('secret.txt')] }, /does not take "paths"/],
    ['browser_snapshot', { filename: p.path('out') }, /does not take "filename"/],
    ['browser_snapshot', { _meta: { cwd: p.dir } }, /does not take "_meta"/],
  ]) {
    const { text, isError } = await tool(session, name, args)
    assert.ok(isError)
    assert.match(text, reason)
  }
  await session.navigate(file)
  assert.match((await tool(session, 'browser_snapshot')).text, /web pages only/)
  await tool(session, 'browser_navigate', { url: url.replace('http://', '') })
  assert.match((await tool(session, 'browser_snapshot')).text, /button "Buy"/)
  assert.match((await tool(session, 'browser_navigate_back')).text, /web pages only/)
})

test('the endpoint answers only its own path and host', async (t) => {
  const { session } = await open(t)
  assert.equal(session.mcpUrl, null)
  await session.prepareMcp()
  const status = async (url, headers) => (await once(request(url, { headers }).end(), 'response'))[0].statusCode
  assert.equal(await status(new URL('/mcp', session.mcpUrl)), 404)
  assert.equal(await status(session.mcpUrl, { host: 'example.test' }), 403)
  assert.equal(await status(session.mcpUrl, { origin: 'http://example.test' }), 403)
  assert.equal(await status(session.mcpUrl), 405)
})

test('steps and workers agree on the current tab, and take turns with dialogs', async (t) => {
  const { url, session } = await open(t)
  const paths = async () => [
    await session.evaluate('location.pathname'),
    /"(.*)"/.exec((await tool(session, 'browser_evaluate', { function: '() => location.pathname' })).text)[1],
  ]
  await tool(session, 'browser_tabs', { action: 'new', url: `${url}/two` })
  assert.deepEqual(await paths(), ['/two', '/two'])
  await tool(session, 'browser_close')
  assert.deepEqual(await paths(), ['/two', '/two'])
  await tool(session, 'browser_tabs', { action: 'select', index: 1 })
  assert.deepEqual(await paths(), ['/', '/'])
  await tool(session, 'browser_tabs', { action: 'close' })
  assert.deepEqual(await paths(), ['/two', '/two'])

  await tool(session, 'browser_click', { target: '#ask' })
  await tool(session, 'browser_handle_dialog', { accept: true })
  await tool(session, 'browser_click', { target: '#ask' })
  await session.click({ selector: '#ask' })
  await tool(session, 'browser_click', { target: '#file' })
  await tool(session, 'browser_file_upload')
  await tool(session, 'browser_click', { target: '#buy' })
  assert.deepEqual(await session.evaluate('did'), [true, false, false, 'buy'])
})
