// Claude on Amazon Bedrock: the Messages API, with its events in AWS's binary frames.

import { crc32 } from 'node:zlib'
import { anthropic } from './anthropic.mjs'

function uint32(value) {
  const bytes = Buffer.alloc(4)
  bytes.writeUInt32BE(value)
  return bytes
}

const withChecksum = (...parts) => Buffer.concat([...parts, uint32(crc32(Buffer.concat(parts)))])

/** Type 7 is text. */
const header = ([name, value]) =>
  Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)])
const HEADERS = Buffer.concat(
  Object.entries({ ':message-type': 'event', ':event-type': 'chunk', ':content-type': 'application/json' }).map(header),
)

export const bedrock = {
  ...anthropic,
  path: '/invoke-with-response-stream',
  contentType: 'application/vnd.amazon.eventstream',
  read: (body) => ({ ...anthropic.read(body), model: 'bedrock' }),

  frame(event) {
    const payload = Buffer.from(JSON.stringify({ bytes: Buffer.from(JSON.stringify(event)).toString('base64') }))
    const prelude = withChecksum(uint32(16 + HEADERS.length + payload.length), uint32(HEADERS.length))
    return withChecksum(prelude, HEADERS, payload)
  },
}
