// Who may ask. The server runs code, and any web page can send requests to loopback.

import { isIP } from 'node:net'
import type { HonoRequest } from 'hono'
import { Refused } from './errors.js'

/** A page can point a name of its own at us, but not an address or `localhost`. */
export function requireOwnOrigin(request: HonoRequest, names: string[]): void {
  const [host = '', origin] = [request.header('host')?.toLowerCase(), request.header('origin')]
  const name = host.replace(/:\d+$/, '')
  if (name !== 'localhost' && !isIP(name.replace(/^\[(.*)\]$/, '$1')) && !names.includes(name)) {
    throw new Refused(403, `the host ${JSON.stringify(name)} is not this server's. Name it with --allow-host`)
  }
  const own = [host, ...names].flatMap((it) => [`http://${it}`, `https://${it}`])
  if (origin !== undefined && !own.includes(origin)) throw new Refused(403, 'requests from other sites are refused')
}

export function bearer(request: HonoRequest): string {
  return /^Bearer +(\S+)$/i.exec(request.header('authorization') ?? '')?.[1] ?? ''
}
