// The token that a client uses when it is given none.

import { readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { ifExists } from '../../js-shims/fs/files.js'

const LOOPBACK = ['127.0.0.1', 'localhost', '[::1]']

/** Where a server on this machine keeps a token for as long as it runs. */
export function tokenFile(port: number | string): string {
  return join(homedir(), '.loopdeloop', 'servers', `${port}.token`)
}

/** A local server's token is never sent to another machine. */
export function defaultToken({ hostname, port }: URL): string | undefined {
  const local = (): string | undefined => ifExists(() => readFileSync(tokenFile(port || 80), 'utf8'))
  return process.env.LOOP_SDK_TOKEN || (LOOPBACK.includes(hostname) ? local() : undefined)
}
