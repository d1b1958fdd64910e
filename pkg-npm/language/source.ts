// A loop's text with what surrounds it, as the engine takes it. `src/wasm/source.rs` is the other side.

import type { Source } from '../../js-shims/generated/engine.js'

export interface TextOptions {
  /** The text's own path. Its `loop:` files are relative to this. */
  path?: string
  /** The texts of other files by path, or a function that gives one or throws. Without it, `loop:` is not followed. */
  files?: Record<string, string> | ((path: string) => string)
  /** The names of the actions that the runner registers. Default: `approve`, as the CLI has it. */
  customActions?: Iterable<string>
  /** The run's vars, or their names. Given these, a ref that has no value is an error, as it is for `run`. */
  vars?: string[] | Record<string, unknown>
  /** The names of vars that a person has just typed. One that the loop neither declares nor reads is a problem. */
  newVars?: string[]
  /** By default a `.jsonc` or `.json` path is a flow, and any other a loop. */
  format?: 'loop' | 'jsonc' | 'flow'
  /** It is to run on Temporal, where `concurrency` may be higher. */
  temporal?: boolean
}

export function isFlowPath(path: string): boolean {
  return /\.jsonc?$/i.test(path)
}

/** The engine trusts that a string is one, and would read past the end of anything else. */
export function asText(text: unknown): string {
  if (typeof text !== 'string') throw new TypeError(`expected the text of a .loop file, not ${typeof text}`)
  return text
}

export function sourceOf(
  text: string,
  { path = '', files, customActions, vars, newVars, format, temporal }: TextOptions = {},
): Source {
  if (format !== undefined && !['loop', 'jsonc', 'flow'].includes(format)) {
    throw new TypeError(`format must be "loop" or "jsonc", not "${format}"`)
  }
  return {
    path: String(path),
    text: asText(text),
    files,
    customActions: Array.from(customActions ?? ['approve'], String),
    vars: vars && (Array.isArray(vars) ? vars.map(String) : Object.keys(vars)),
    newVars: Array.from(newVars ?? [], String),
    isDistributed: temporal === true,
    isFlow: format === undefined ? isFlowPath(path) : format !== 'loop',
  }
}
