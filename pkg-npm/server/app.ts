// What every request goes through.

import { join } from 'node:path'
import type { Hono } from 'hono'
import { errorMessage } from '../../js-shims/util/values.js'
import { HttpError } from './errors.js'
import { bearer, requireOwnOrigin } from './guard.js'
import { draftRoutes, loopRoutes, runRoutes, type Services } from './routes.js'
import { hashOf } from './tokens.js'

const BODY_MIB = 16
const WEBHOOK = /^\/loop\/([0-9a-f]+)\/webhook$/
const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
}

/** `onChange` is called after each request that may have given the server something to do. */
export async function createApp(services: Services, hostNames: string[], onChange: () => void): Promise<Hono> {
  const [{ Hono }, { bodyLimit }, { serveStatic }] = await Promise.all([
    import('hono'),
    import('hono/body-limit'),
    import('@hono/node-server/serve-static'),
  ])
  const app = new Hono()
  app.onError((error, c) => {
    if (!(error instanceof HttpError)) console.error(`error: ${c.req.method} ${c.req.path}: ${errorMessage(error)}`)
    const { body, status } = error instanceof HttpError ? error : new HttpError(500, errorMessage(error))
    return c.json(body, status)
  })
  app.notFound((c) => c.json(new HttpError(404, `there is no route ${c.req.method} ${c.req.path}`).body, 404))
  app.use(async (c, next) => {
    requireOwnOrigin(c.req, hostNames)
    await next()
    for (const [name, value] of Object.entries(HEADERS)) c.header(name, value)
  })
  // The dashboard's files need no token: they hold no data, and a browser cannot send a header when it opens a link.
  app.get('/:file{(?:main\\.js|main\\.css)}', serveStatic({ root: join(__dirname, 'dashboard') }))
  app.get('/', serveStatic({ root: join(__dirname, 'dashboard') }))

  app.use(async (c, next) => {
    const [token, webhookLoopId] = [bearer(c.req), WEBHOOK.exec(c.req.path)?.[1]]
    const isAuthorized = webhookLoopId
      ? services.loops.find(webhookLoopId)?.secretHash === hashOf(token || (c.req.query('secret') ?? ''))
      : services.accepts(token)
    if (!isAuthorized) {
      const advice = webhookLoopId
        ? "this needs the webhook's secret"
        : 'this needs a token from `loop-sdk token create`'
      throw new HttpError(401, token ? `the token is unknown or revoked: ${advice}` : advice)
    }
    await next()
    if (c.req.method !== 'GET') onChange()
  })
  app.use(
    bodyLimit({
      maxSize: BODY_MIB << 20,
      onError(): never {
        throw new HttpError(413, `the body is larger than the limit of ${BODY_MIB} MiB`)
      },
    }),
  )
  for (const add of [runRoutes, draftRoutes, loopRoutes]) add(app, services)
  return app
}
