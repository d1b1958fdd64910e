// Each line ends with the CRC-32 of all that comes before that member: `{"seq":1,…,"crc":"1c291ca3"}`.

const OPENING = ',"crc":"'
const LENGTH = `${OPENING}00000000"}`.length

function ending(head: string | Buffer): string {
  return `${OPENING}${process.getBuiltinModule('node:zlib').crc32(head).toString(16).padStart(8, '0')}"}`
}

/** Adds the checksum to a record's JSON. */
export function withChecksum(json: string): string {
  const head = json.slice(0, -1)
  return head + ending(head)
}

export function checksumOf(line: Buffer): 'right' | 'wrong' | 'absent' {
  const at = Math.max(0, line.length - LENGTH)
  const found = line.toString('latin1', at)
  if (!found.startsWith(OPENING)) return 'absent'
  return found === ending(line.subarray(0, at)) ? 'right' : 'wrong'
}
