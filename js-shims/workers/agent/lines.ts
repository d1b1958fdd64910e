/** The whole lines of a stream of JSON. `readline` would also break at characters that JSON allows within text. */
export async function* lines(stream: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder()
  let partial = ''
  for await (const bytes of stream) {
    const pieces = decoder.decode(bytes, { stream: true }).split('\n')
    pieces[0] = partial + pieces[0]
    partial = pieces.pop() ?? ''
    yield* pieces
  }
  if (partial) yield partial
}
