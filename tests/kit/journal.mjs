// Reading and rewriting the lines of a journal.

import { crc32 } from 'node:zlib'

export const recordsOf = (text) => text.split('\n').slice(0, -1).map(JSON.parse)

/** Gives each line that has a checksum the right one, after an edit. */
export function withChecksums(text) {
  return text.replaceAll(/^(.*),"crc":"\w{8}"}$/gm, (_, head) => {
    return `${head},"crc":"${crc32(head).toString(16).padStart(8, '0')}"}`
  })
}
