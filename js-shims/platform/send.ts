// Messages to a phone.

import type { SendJob } from '../generated/engine.js'
import { osascript } from '../process/osascript.js'
import { errorMessage } from '../util/values.js'

const NTFY_TIME_LIMIT_MS = 30_000
/** ntfy turns a text of 4,096 bytes into an attachment that expires, and refuses JSON of 8,192. */
const NTFY_TEXT_BYTES = 4000
const NTFY_TITLE_BYTES = 1000
const NTFY_JSON_BYTES = 8000

const IMESSAGE = `tell application "Messages"
send (item 1 of argv) to participant (item 2 of argv) of (1st account whose service type = iMessage)
end tell`

export async function send({ channel, to, title, text }: SendJob, signal: AbortSignal): Promise<void> {
  if (channel === 'ntfy') await ntfy(ntfyBody(to, title ?? undefined, text), signal)
  else await osascript(IMESSAGE, [text, to], signal).catch(explain)
}

function explain(error: NodeJS.ErrnoException): never {
  throw error.code === 'ENOENT'
    ? new Error('iMessage needs macOS. Elsewhere, use "channel: ntfy" and a "topic".')
    : error
}

/** JSON, since a header cannot hold all of Unicode. */
function ntfyBody(topic: string, fullTitle: string | undefined, text: string): string {
  const title = fullTitle && cut(fullTitle, '…', NTFY_TITLE_BYTES, NTFY_TITLE_BYTES)
  const room = NTFY_JSON_BYTES - Buffer.byteLength(JSON.stringify({ topic, title, message: '' }))
  const note = `…\n[Cut to fit ntfy. The whole message has ${Buffer.byteLength(text)} bytes.]`
  return JSON.stringify({ topic, title, message: cut(text, note, NTFY_TEXT_BYTES, room) })
}

/** The text if it is within both limits, or else as much of its start as is, with the note. */
function cut(text: string, note: string, mostBytes: number, mostJsonBytes: number): string {
  const fits = (part: string): boolean =>
    Buffer.byteLength(part) <= mostBytes && Buffer.byteLength(JSON.stringify(part)) <= mostJsonBytes
  if (fits(text)) return text
  let kept = ''
  for (const character of text) {
    if (!fits(kept + character + note)) break
    kept += character
  }
  return kept + note
}

/** The server's address may hold a secret, so no error names it. */
async function ntfy(json: string, signal: AbortSignal): Promise<void> {
  const { NTFY_SERVER: server, NTFY_TOKEN: token } = process.env
  const response = await fetch(server || 'https://ntfy.sh', {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token.trim()}` }) },
    body: json,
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
