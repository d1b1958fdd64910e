import assert from 'node:assert/strict'
import { text } from 'node:stream/consumers'
import { test } from 'node:test'
import { PlaywrightSession } from '../../pkg-npm/dist/index.js'
import { listen, site } from '../kit/browser.mjs'

/** A daemon whose sessions are tabs of a real browser. */
async function daemon(t) {
  const browser = new PlaywrightSession('daemon')
  t.after(() => browser.destroy())
  const sessions = new Map()
  async function answer({ method, url }, body) {
    const [, , id, action] = url.split('/').map(decodeURIComponent)
    if (!id && method === 'GET') return [...sessions.keys()].map((id) => ({ id }))
    if (!id) return void sessions.set(body.id, browser.clone(body.id))
    const session = sessions.get(id)
    if (method === 'DELETE') return sessions.delete(id) && session.destroy()
    if (action !== 'mcp') return session[action](body.url ?? body.text ?? body.key ?? body)
    return { jsonrpc: '2.0', id: body.id, result: await session.mcp(body.params.name, body.params.arguments) }
  }
  const url = await listen(t, async (request, response) => {
    try {
      const result = await answer(request, JSON.parse((await text(request)) || '{}'))
      response.end(Buffer.isBuffer(result) ? result : JSON.stringify(result))
    } catch (error) {
      response.writeHead(500).end(error.message)
    }
  })
  return { url, sessions }
}

test('with a daemon, the session is its client', async (t) => {
  const [page, { url, sessions }] = [await site(t), await daemon(t)]
  const session = new PlaywrightSession('a/b', { daemon: url })
  assert.equal(session.mcpUrl, `${url}/sessions/a%2Fb/mcp`)
  assert.deepEqual([await session.ensure(), await session.ensure()], [true, false])
  await session.navigate(`${page}/a`)
  await session.click({ x: 5, y: 5 })
  await session.click({ text: 'Buy' })
  await session.click({ text: `It's "odd" >> \\ $\{1}` })
  await session.click({ selector: 'input[id="name"]' })
  await session.type('Zoë')
  await session.key('Enter')
  assert.deepEqual(await session.evaluate('did'), ['corner 0', 'buy', 'odd', 'Zoë'])
  await session.scroll({ deltaY: 300 })
  assert.equal(await session.evaluate(() => scrollY), 300)
  assert.equal((await session.screenshot()).toString('hex', 0, 3), 'ffd8ff')
  await assert.rejects(session.key('Nope'), /answered POST \/sessions\/a%2Fb\/key with 500: .*Nope/)

  const lane = session.clone('1')
  assert.deepEqual([await lane.currentUrl(), await session.currentUrl()], ['about:blank', `${page}/a`])
  await lane.destroy()
  await session.recreate()
  assert.deepEqual([[...sessions.keys()], await session.currentUrl()], [['a/b'], 'about:blank'])
  await session.destroy()
  assert.equal(sessions.size, 0)
})
