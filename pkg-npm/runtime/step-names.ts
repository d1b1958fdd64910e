// Checking that the keys of mocks and expectations name real steps.

import { withEngine } from '../../js-shims/engine/engine.js'
import { readLoopText } from '../../js-shims/fs/loop-text.js'
import { sourceOf } from '../language/source.js'

/** Throws for a name or a path that is no step of the file, or of those that it reaches. */
export function requireSteps(file: string, keys: string[]): void {
  if (keys.length === 0) return
  const source = sourceOf(readLoopText(file), { path: file, files: readLoopText })
  const unknown = withEngine((engine) => engine.unknownStepKey(source, keys))
  if (unknown !== null) throw new Error(`${file} has no step "${unknown}"`)
}
