// What the engine says of a sheet.

import { withEngine } from '../../../js-shims/engine/engine.js'
import { errorMessage, isMap } from '../../../js-shims/util/values.js'
import {
  check,
  describeLoop,
  type FileDiagnostic,
  type LoopDescription,
  type TextOptions,
} from '../../entries/browser.js'
import type { Sheet } from './share.js'

export interface Analysis {
  sheet: Sheet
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

export function optionsOf({ path, files, vars }: Sheet): TextOptions {
  const options = { path, ...(files && { files }) }
  try {
    const names = Object.keys(readMap('Vars', vars))
    return vars.trim() ? { ...options, vars: names, newVars: names } : options
  } catch {
    // A run says what is wrong with them.
    return options
  }
}

export function analyse(sheet: Sheet, previous?: Analysis): Analysis {
  const options = optionsOf(sheet)
  const problems = check(sheet.text, options)
  try {
    return { sheet, problems, description: describeLoop(sheet.text, sheet.files, options), stale: false }
  } catch {
    // The problems say why.
    return { sheet, problems, description: previous?.description, stale: true }
  }
}
