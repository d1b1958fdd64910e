import { readFileSync } from 'node:fs'
import { join } from 'node:path'

/** The engine's bytes, which the build puts beside the CommonJS bundle. */
export function readEngine(): Uint8Array<ArrayBuffer> {
  return readFileSync(join(__dirname, 'engine.wasm'))
}
