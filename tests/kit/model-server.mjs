// A model server on loopback that answers from a script and records what it was asked.

import { once } from 'node:events'
import { createServer } from 'node:http'
import { text as readText } from 'node:stream/consumers'
import { anthropic } from './anthropic.mjs'
import { bedrock } from './bedrock.mjs'
import { chat } from './chat.mjs'
import { openai } from './openai.mjs'

const APIS = [anthropic, bedrock, chat, openai]

/**
 * @typedef {object} Request
 * @property {string} url
 * @property {Record<string, string>} headers
 * @property {number} bytes The size of the body.
 * @property {string} raw The body as sent.
 * @property {any} body The body, parsed.
 * @property {string} model
 * @property {string} system
 * @property {string} prompt The first user message, without what the worker adds to it.
 * @property {Buffer[]} images
 * @property {string[]} tools The names of the tools on offer.
 * @property {{ text: string, isError: boolean }[]} toolResults Every result so far in the conversation.
 *
 * @typedef {object} Answer
 * @property {string} [text]
 * @property {{ tool: string, input: object }[]} [calls]
 * @property {{ input?: number, output?: number, cacheRead?: number, cacheCreation?: number }} [usage]
 * @property {string} [finish] The finish reason of a chat completion.
 * @property {number} [status] Answers with this HTTP error, and `text` as its message.
 * @property {number} [piece] Streams a call's input to claude in pieces of this many UTF-16 units.
 * @property {boolean} [hang] Never answers.
 *
 * @typedef {string | Answer | ((request: Request, index: number) => Reply | Promise<Reply>)} Reply
 */

/** A reply that calls one tool. */
export const call = (tool, input = {}) => ({ calls: [{ tool, input }] })
export const httpError = (status, text) => ({ status, text })
export const hang = { hang: true }

/**
 * @param {Reply | Reply[]} script One reply for every request, or a list with one each. Past its end comes HTTP 400.
 */
export async function modelServer(script) {
  /** @type {Request[]} */
  const requests = []

  async function answer(request) {
    const index = requests.push(request) - 1
    let reply = Array.isArray(script) ? script[index] : script
    while (typeof reply === 'function') reply = await reply(request, index)
    reply ??= httpError(400, `the script has no reply for request ${index + 1}`)
    return { id: index, ...(typeof reply === 'string' ? { text: reply } : reply) }
  }

  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming
    const api = APIS.find(({ path }) => method === 'POST' && url.split('?')[0].endsWith(path))
    // A worker that is killed may leave a body unfinished.
    const raw = api && (await readText(incoming).catch(() => undefined))
    if (!raw) return response.writeHead(404).end()
    const body = JSON.parse(raw)
    const request = { url, headers, bytes: Buffer.byteLength(raw), raw, body, ...api.read(body) }
    const { id, text, calls = [], usage, finish, status, hang, piece } = await answer(request)
    if (hang) return
    if (status) {
      response.writeHead(status, { 'content-type': 'application/json' })
      return response.end(JSON.stringify(api.error(status, text)))
    }
    const reply = {
      text,
      calls,
      finish,
      piece,
      usage: { input: 100, output: 10, cacheRead: 0, cacheCreation: 0, ...usage },
    }
    if (api.frame) {
      const frames = api.events(reply, request, id).map(api.frame)
      return response.writeHead(200, { 'content-type': api.contentType }).end(Buffer.concat(frames))
    }
    if (!body.stream) {
      response.writeHead(200, { 'content-type': 'application/json' })
      return response.end(JSON.stringify(api.whole(reply, request, id)))
    }
    const events = api
      .events(reply, request, id)
      .map((data) => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`)
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.join(''))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    close() {
      server.close()
      server.closeAllConnections()
    },
  }
}
