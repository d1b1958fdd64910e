// Serving an app over HTTP.

import { once } from 'node:events'
import type { Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import type { Hono } from 'hono'

export interface Listening {
  /** As this machine reaches it. */
  url: string
  port: number
  close(): void
}

export async function listen(app: Hono, hostname: string, wanted: number): Promise<Listening> {
  const { serve } = await import('@hono/node-server')
  const server = serve({ fetch: app.fetch, hostname, port: wanted }) as Server
  await once(server, 'listening').catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EADDRINUSE' ? new Error(`port ${wanted} is in use. Choose another with --port`) : error
  })
  const { address, family, port } = server.address() as AddressInfo
  const host = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : family === 'IPv6' ? `[${address}]` : address
  function close(): void {
    server.closeAllConnections()
    server.close()
  }
  return { url: `http://${host}:${port}`, port, close }
}
