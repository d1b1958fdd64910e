import type { Gate } from '../../js-shims/journal/effects-and-waits.js'
import { UsageError } from './command.js'

/** The key of the gate that an answer is for. It need not be named if there is only one. */
export function gateToAnswer(run: string, gates: Gate[], named: string | undefined): string {
  const keys = gates.map(({ key }) => key)
  const key = named ?? (keys.length === 1 ? keys[0] : undefined)
  if (keys.length === 0) throw new Error(`run ${run} waits for no approval`)
  if (key !== undefined && keys.includes(key)) return key
  throw new UsageError(`say which gate, with --key and one of: ${keys.join(', ')}`)
}
