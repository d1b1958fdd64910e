// Messages to a phone.

import type { ErrandJob } from './generated/engine.js'
import { osascript } from './osascript.js'
import { errorMessage } from './values.js'

const NTFY_TIME_LIMIT_MS = 30_000

const IMESSAGE = `tell application "Messages"
send (item 1 of argv) to participant (item 2 of argv) of (1st account whose service type = iMessage)
end tell`

export async function send({ channel, to = '', title, text = '' }: ErrandJob, signal: AbortSignal): Promise<void> {
  if (channel === 'ntfy') await ntfy({ topic: to, title, message: text }, signal)
  else await osascript(IMESSAGE, [text, to], signal).catch(explain)
}

function explain(error: NodeJS.ErrnoException): never {
  throw error.code === 'ENOENT'
    ? new Error('iMessage needs macOS. Elsewhere, use "channel: ntfy" and a "topic".')
    : error
}

/** Published as JSON, since a header cannot hold all of Unicode. The server's address may hold a secret. */
async function ntfy(message: { topic: string; title?: string; message: string }, signal: AbortSignal): Promise<void> {
  const { NTFY_SERVER: server, NTFY_TOKEN: token } = process.env
  const response = await fetch(server || 'https://ntfy.sh', {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token.trim()}` }) },
    body: JSON.stringify(message),
    // A redirect would turn the POST into a GET, which succeeds and sends nothing.
    redirect: 'error',
    signal: AbortSignal.any([signal, AbortSignal.timeout(NTFY_TIME_LIMIT_MS)]),
  }).catch((error: Error) => {
    const why = error.cause
      ? errorMessage(error.cause)
      : error.name === 'TypeError'
        ? 'check NTFY_SERVER and NTFY_TOKEN'
        : error.message
    throw new Error(`ntfy could not be reached: ${why}`)
  })
  const body = await response.text()
  if (!response.ok) throw new Error(`ntfy answered ${response.status}: ${body.trim().slice(0, 300)}`)
}
