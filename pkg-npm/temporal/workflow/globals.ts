// Stand-ins for the globals of Node that a run's code uses, and that Temporal's workflow sandbox lacks.

import { sha256 } from '@noble/hashes/sha2'
import { bytesToHex } from '@noble/hashes/utils'

/** The journal keeps a screenshot in a Buffer. */
export { Buffer } from 'buffer/index.js'

/** A gate checks whether there is a terminal to ask on, and uses a hash for its id. */
export const process = {
  stdin: { isTTY: false },
  getBuiltinModule: () => ({ hash: (_: 'sha256', text: string): string => bytesToHex(sha256(text)) }),
}
