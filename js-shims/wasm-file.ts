import { readFileSync } from 'node:fs'

/** The engine's bytes, which the build puts beside the bundles. */
export function readEngine(): Uint8Array<ArrayBuffer> {
  return readFileSync(new URL('./engine.wasm', import.meta.url))
}
