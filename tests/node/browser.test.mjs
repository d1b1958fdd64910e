import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { test } from 'node:test'
import { PlaywrightSession } from '../../pkg-npm/dist/playwright.js'
import { listen, site, tool, usersBrowser } from '../kit/browser.mjs'
import { project, until } from '../kit/index.mjs'

function open(t, options) {
  const session = new PlaywrightSession('s', options)
  t.after(() => session.destroy())
  return session
}

/** The processes whose command line names `directory`. */
const processesIn = (directory) =>
  execFileSync('ps', ['-Aww', '-o', 'args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes(directory))

test('the six actions drive a launched browser', async (t) => {
  const [url, session] = [await site(t), open(t)]
  await session.navigate(`${url}/a`)
  assert.equal(await session.ensure(), false)
  const missing = Promise.all([
    assert.rejects(session.click({ selector: '#nope' }), /no visible element matches the selector "#nope"/),
    assert.rejects(session.click({ text: 'Nope' }), /no visible element has the text "Nope"/),
  ])
  await session.click({ text: 'Buy' })
  await session.click({ text: `It's "odd" >> \\ $\{1}` })
  await session.click({ x: 0, y: 20, button: 'right' })
  await session.click({ selector: '#ask' })
  await session.click({ selector: '#name' })
  await session.type('Zoë 😀')
  await session.key('Enter')
  assert.deepEqual(await session.evaluate('did'), ['buy', 'odd', 'corner 2', false, 'Zoë 😀'])
  await session.scroll({ deltaY: 300 })
  assert.equal(await session.evaluate(() => scrollY), 300)
  assert.equal((await session.screenshot()).toString('hex', 0, 3), 'ffd8ff')
  assert.equal(await session.currentUrl(), `${url}/a`)
  await assert.rejects(session.click({ x: 1 }), /both x and y/)
  await assert.rejects(session.mcp('browser_nope'), /browser_nope failed/)
  await missing

  await session.recreate()
  assert.equal(await session.currentUrl(), 'about:blank')
  await session.destroy()
  await assert.rejects(session.navigate(url), /destroyed/)
})

test('a clone has a tab and an endpoint of its own, and shares cookies', async (t) => {
  const [url, session] = [await site(t), open(t)]
  const lanes = [session.clone('a'), session.clone('b')]
  await Promise.all(lanes.map((lane) => tool(lane, 'browser_navigate', { url: `${url}/${lane.id}` })))
  const [a, b] = lanes
  await tool(a, 'browser_click', { target: '#buy' })
  await a.evaluate('document.cookie = "user=ann"')
  assert.deepEqual(await a.evaluate('[location.pathname, did]'), ['/s-a', ['buy']])
  assert.deepEqual(await b.evaluate('[location.pathname, did, document.cookie]'), ['/s-b', [], 'user=ann'])
  assert.doesNotMatch((await tool(a, 'browser_tabs', { action: 'list' })).text, /s-b/)

  const endpoint = a.mcpUrl
  await a.destroy()
  await assert.rejects(fetch(endpoint))
  assert.equal(await b.currentUrl(), `${url}/s-b`)
  await session.destroy()
  await assert.rejects(b.currentUrl(), /destroyed/)
})

test('over CDP, the tabs of the user are neither seen nor closed', async (t) => {
  const url = await site(t)
  const { cdpUrl, tabs } = await usersBrowser(t, `${url}/mine`)
  const session = open(t, { mode: 'cdp', cdpUrl })
  await session.navigate(`${url}/ours`)
  await session.click({ text: 'More' })
  const list = async () => (await tool(session, 'browser_tabs', { action: 'list' })).text
  assert.doesNotMatch(await until(async () => (await list()).includes('/more') && list()), /mine/)
  assert.match((await tool(session, 'browser_navigate', { url: `${cdpUrl}/json/list` })).text, /web pages only/)
  for (let i = 0; i < 3; i++) await tool(session, 'browser_tabs', { action: 'close', index: 0 })
  await tool(session, 'browser_close')
  await session.navigate(`${url}/again`)
  assert.deepEqual((await tabs()).sort(), [`${url}/again`, `${url}/mine`])
  await session.destroy()
  assert.deepEqual(await tabs(), [`${url}/mine`])
})

test('a profile keeps its logins, and is used by one browser at a time', async (t) => {
  const [url, p] = [await site(t), await project(t)]
  const { json } = await p.script(`
    import { PlaywrightSession } from 'loop-sdk/playwright'
    const [session, rival] = ['a', 'b'].map((id) => new PlaywrightSession(id, { profile: 'work' }))
    await session.navigate('${url}')
    await session.evaluate('document.cookie = "user=ann; max-age=1000"')
    const refusal = await rival.ensure().catch((error) => error.message)
    await session.recreate()
    await session.navigate('${url}')
    console.log(JSON.stringify([await session.evaluate('document.cookie'), refusal]))
    await Promise.all([session.destroy(), rival.destroy()])`)
  assert.equal(json[0], 'user=ann')
  assert.match(json[1], /with the profile "work".*in use/s)
  assert.ok(p.exists('~/.loopdeloop/profiles/work/Default'))
})

for (const [how, ending, expected] of [
  ['destroy()', 'await session.destroy()', [0, null]],
  ['an exit', 'process.exit(3)', [3, null]],
  ['a signal', "process.kill(process.pid, 'SIGTERM')", [null, 'SIGTERM']],
  ['an unhandled rejection', "Promise.reject(new Error('no'))", [1, null]],
  [
    "the program's own signal handler",
    `process.on('SIGINT', async () => { await session.screenshot(); await session.destroy(); process.exitCode = 4 })
    process.kill(process.pid, 'SIGINT')`,
    [4, null],
  ],
]) {
  test(`no browser or file is left after ${how}`, async (t) => {
    const p = await project(t)
    const { code, signal, stderr } = await p.script(`
      import { PlaywrightSession } from 'loop-sdk'
      const session = new PlaywrightSession('s')
      await session.prepareMcp()
      await session.mcp('browser_take_screenshot')
      ${ending}`)
    assert.deepEqual([code, signal], expected, stderr)
    await until(() => processesIn(p.tmp).length === 0)
    assert.deepEqual([readdirSync(p.dir), readdirSync(p.tmp)], [[], []])
  })
}

test('Playwright is not loaded until a browser is needed', async (t) => {
  const { json } = await (await project(t)).script(`
    import { createRequire } from 'node:module'
    import { PlaywrightSession } from 'loop-sdk'
    const loaded = () => Object.keys(createRequire(import.meta.url).cache).some((it) => it.includes('playwright-core'))
    await new PlaywrightSession('unused').destroy()
    const before = loaded()
    await new PlaywrightSession('s', { executablePath: '/missing' }).ensure().catch(() => {})
    console.log(JSON.stringify([before, loaded()]))`)
  assert.deepEqual(json, [false, true])
})

test('what cannot be started is refused with the reason', async (t) => {
  for (const profile of ['../x', '..', 'a/b', 'a\\b']) assert.throws(() => open(t, { profile }), /is a name/)
  assert.throws(() => open(t, { mode: 'firefox' }), /launch, cdp, extension/)
  assert.throws(() => open(t, { mode: 'cdp', profile: 'work' }), /for a launched browser/)
  await assert.rejects(open(t, { executablePath: '/missing' }).ensure(), /executablePath names no program: \/missing/)
  const cdpUrl = await listen(t, (_, response) => response.writeHead(404).end())
  await assert.rejects(open(t, { mode: 'cdp', cdpUrl }).ensure(), /Could not attach.*remote-debugging-port/)
  const { stderr } = await (await project(t)).script(`
    import { PlaywrightSession } from 'loop-sdk'
    await new PlaywrightSession('s', { mode: 'extension' }).ensure()`)
  assert.match(stderr, /Could not attach through Playwright's extension: .*not found.*Install it from/)
})
