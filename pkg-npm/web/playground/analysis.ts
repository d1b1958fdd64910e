// What the engine says of a snippet.

import { withEngine } from '../../../js-shims/engine/engine.js'
import { errorMessage, isMap } from '../../../js-shims/util/values.js'
import {
  check,
  describeLoop,
  type FileDiagnostic,
  type LoopDescription,
  type TextOptions,
} from '../../entries/browser.js'
import type { Snippet } from './share.js'

export interface Analysis {
  snippet: Snippet
  problems: FileDiagnostic[]
  description: LoopDescription | undefined
  /** The text lacks the outline of a loop, so the description is that of an earlier text. */
  stale: boolean
}

export function readMap(name: string, yaml: string): Record<string, unknown> {
  try {
    const data: unknown = withEngine((engine) => engine.parseYaml(yaml)) ?? {}
    if (isMap(data)) return data
    throw new Error('expected lines of "name: value"')
  } catch (cause) {
    throw new Error(`${name}: ${errorMessage(cause)}`, { cause })
  }
}

export function optionsOf({ path, files, vars }: Snippet): TextOptions {
  const options = { path, ...(files && { files }) }
  try {
    const names = Object.keys(readMap('Vars', vars))
    return vars.trim() ? { ...options, vars: names, newVars: names } : options
  } catch {
    // A run says what is wrong with them.
    return options
  }
}

export function analyse(snippet: Snippet, previous?: Analysis): Analysis {
  const options = optionsOf(snippet)
  const problems = check(snippet.text, options)
  try {
    return { snippet, problems, description: describeLoop(snippet.text, snippet.files, options), stale: false }
  } catch {
    // The problems say why.
    return { snippet, problems, description: previous?.description, stale: true }
  }
}
