import { withEngine } from '../../js-shims/engine/engine.js'
import { toText } from '../../js-shims/util/values.js'
import type { ExpectContract } from '../language/files.js'

/** Throws unless an output meets a contract, as a step's `expect` does. */
export function validateOutput(stepName: string, output: unknown, expect?: ExpectContract | null): void {
  if (expect == null) return
  const text = toText(output)
  withEngine((engine) => engine.checkOutput(stepName, text, JSON.stringify(expect)))
}
