// What a run's code takes from Node's globals, which the sandbox lacks.

import { sha256 } from '@noble/hashes/sha2'
import { bytesToHex } from '@noble/hashes/utils'

/** The journal keeps a screenshot in one. */
export { Buffer } from 'buffer/index.js'

/** A gate asks whether there is a terminal, and names its waiter by a hash. */
export const process = {
  stdin: { isTTY: false },
  getBuiltinModule: () => ({ hash: (_: 'sha256', text: string): string => bytesToHex(sha256(text)) }),
}
