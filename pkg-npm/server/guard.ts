// Refuses requests from other sites. The server runs code, and any web page can send requests to loopback.

import { isIP } from 'node:net'
import type { HonoRequest } from 'hono'
import { HttpError } from './errors.js'

/** Checks `Origin`, and `Host` against DNS rebinding. An IP address or `localhost` cannot be rebound, so those pass. */
export function requireOwnOrigin(request: HonoRequest, names: string[]): void {
  const [host = '', origin] = [request.header('host')?.toLowerCase(), request.header('origin')]
  const name = host.replace(/:\d+$/, '')
  if (name !== 'localhost' && !isIP(name.replace(/^\[(.*)\]$/, '$1')) && !names.includes(name)) {
    throw new HttpError(403, `the host ${JSON.stringify(name)} is not this server's. Name it with --allow-host`)
  }
  const own = [host, ...names].flatMap((it) => [`http://${it}`, `https://${it}`])
  if (origin !== undefined && !own.includes(origin)) throw new HttpError(403, 'requests from other sites are refused')
}

export function bearer(request: HonoRequest): string {
  return /^Bearer +(\S+)$/i.exec(request.header('authorization') ?? '')?.[1] ?? ''
}
