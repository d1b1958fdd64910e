import base64 from '../generated/engine.wasm'

/** The engine's bytes, which the browser build holds as text. */
export function readEngine(): Uint8Array<ArrayBuffer> {
  const text = atob(base64)
  const bytes = new Uint8Array(text.length)
  // `Uint8Array.from` would go through an iterator and a callback for each byte.
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at)
  return bytes
}
