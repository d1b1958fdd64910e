// Each line ends with the CRC-32 of all that comes before that member: `{"seq":1,…,"crc":"1c291ca3"}`.

const OPENING = ',"crc":"'
const LENGTH = `${OPENING}00000000"}`.length

/** Loaded on first use, as most programs that import the package keep no journal. */
let crc32: ((data: string | Buffer) => number) | undefined

function ending(head: string | Buffer): string {
  crc32 ??= process.getBuiltinModule('node:zlib').crc32
  const sum = crc32(head)
  // In halves, as V8 is slow to print a number of more than 31 bits.
  const hex = (half: number): string => (half + 0x10000).toString(16).slice(1)
  return `${OPENING}${hex(sum >>> 16)}${hex(sum & 0xffff)}"}`
}

/** Adds the checksum to a record's JSON. */
export function withChecksum(json: string): string {
  const head = json.slice(0, -1)
  return head + ending(head)
}

export function checksumOf(line: string | Buffer): 'right' | 'wrong' | 'absent' {
  const at = Math.max(0, line.length - LENGTH)
  const isText = typeof line === 'string'
  const found = isText ? line.slice(at) : line.toString('latin1', at)
  if (!found.startsWith(OPENING)) return 'absent'
  return found === ending(isText ? line.slice(0, at) : line.subarray(0, at)) ? 'right' : 'wrong'
}
