// A loop in a URL's fragment, which a browser sends to no server. The CLI writes these too.

import { isMap } from '../../../js-shims/util/values.js'

/** What the playground edits, saves and shares: a loop with its mocks, its vars and its other files. */
export interface Snippet {
  path: string
  text: string
  /** YAML. */
  mocks: string
  /** YAML. */
  vars: string
  /** The texts of the files that it names. */
  files?: Record<string, string>
}

export const SHARE_PREFIX = '#loop='
const MAX_BYTES = 1_000_000
const tooBig = (): RangeError => new RangeError('a link holds at most 1 MB')

export function isSnippet(value: unknown): value is Snippet {
  if (!isMap(value)) return false
  const { path, text, mocks, vars, files = {} } = value
  return isMap(files) && [path, text, mocks, vars, ...Object.values(files)].every((part) => typeof part === 'string')
}

export async function toFragment({ path, text, mocks, vars, files }: Snippet): Promise<string> {
  const json = new Blob([JSON.stringify({ path, text, mocks, vars, files })])
  if (json.size > MAX_BYTES) throw tooBig()
  const packed = await new Response(json.stream().pipeThrough(new CompressionStream('deflate'))).arrayBuffer()
  const base64 = btoa(Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join(''))
  return SHARE_PREFIX + base64.replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '')
}

/** Stops unpacking at the limit, as a short link can unpack to a thousand times its size. */
export async function fromFragment(fragment: string): Promise<Snippet> {
  let size = 0
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream): void {
      size += chunk.length
      if (size > MAX_BYTES) throw tooBig()
      stream.enqueue(chunk)
    },
  })
  const unpack = async (): Promise<unknown> => {
    const binary = atob(fragment.slice(SHARE_PREFIX.length).replaceAll('-', '+').replaceAll('_', '/'))
    const packed = new Blob([Uint8Array.from(binary, (char) => char.charCodeAt(0))]).stream()
    return new Response(packed.pipeThrough(new DecompressionStream('deflate')).pipeThrough(limit)).json()
  }
  const snippet = await unpack().catch(() => undefined)
  if (isSnippet(snippet)) return snippet
  throw size > MAX_BYTES ? tooBig() : new Error('it is damaged or cut short')
}
