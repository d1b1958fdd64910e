// The checks, as the rest of the package calls them.

import { withEngine } from '../../js-shims/engine/engine.js'
import { readLoopText } from '../../js-shims/fs/loop-text.js'
import type { CheckResult, LoopOutline } from '../../js-shims/generated/engine.js'
import { sourceOf } from './source.js'

export type { CheckResult, FileDiagnostic, LoopOutline } from '../../js-shims/generated/engine.js'

export interface CheckOptions {
  customActions?: string[]
  /** The names of the run's vars. Giving them, even none, means that the loop is about to run. */
  vars?: string[]
  /** Those of `vars` that the user has just given. One that the loop has no use for is a problem. */
  newVars?: string[]
  color?: boolean
  temporal?: boolean
  /** In place of what the file holds. */
  text?: string
}

/** What a `Loop` must know of its file. Throws, listing every error, if the file would not load. */
export function inspectLoop(text: string, customActions: string[], temporal?: boolean): LoopOutline {
  return withEngine((engine) => engine.inspectLoop(text, customActions, temporal))
}

/** Checks a file and the `loop:` files that it reaches. Throws only if `path` itself cannot be read. */
export function checkFile(
  path: string,
  { customActions, vars, newVars, temporal, color = false, text = readLoopText(path) }: CheckOptions = {},
): CheckResult {
  return withEngine((engine) =>
    engine.report(sourceOf(text, { path, files: readLoopText, customActions, vars, newVars, temporal }), color),
  )
}
