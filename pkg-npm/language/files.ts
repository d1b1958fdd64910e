// Reading, validating and describing loop files. Nothing here runs a step.

import { withEngine } from '../../js-shims/engine/engine.js'
import type { LoopFileMeta, LoopFileStep } from '../../js-shims/generated/constants.js'
import type { LoopDescription, Mode } from '../../js-shims/generated/engine.js'
import { asText, sourceOf, type TextOptions } from './source.js'

export { BUILTIN_ACTIONS, MAX_SUBLOOP_DEPTH, STRICT_DEFAULT_TOOLS } from '../../js-shims/generated/constants.js'
export type { DescribedStep, ExpectContract, Permissions, StepGroup } from '../../js-shims/generated/engine.js'
export type { LoopDescription, LoopFileMeta, LoopFileStep }

export interface LoopFileSchema {
  meta: LoopFileMeta
  steps: LoopFileStep[]
}

/** A file's text as plain data. Throws if it lacks the outline of a loop; `validateLoopSchema` checks the rest. */
export function parseLoopFile(text: string): LoopFileSchema {
  return withEngine((engine) => engine.parseLoopFile(asText(text)))
}

/** One message per error, in file order. Empty if the loop would load. */
export function validateLoopSchema(schema: LoopFileSchema, customActions: Iterable<string> = []): string[] {
  const names = Array.from(customActions, String)
  return withEngine((engine) => engine.validateSchema(schema, names))
}

type DescribeOptions = Pick<TextOptions, 'path' | 'customActions' | 'format'>

/** What a loop needs, may do and may spend. `deps` maps the paths of its `loop:` files to their texts. */
export function describeLoop(
  text: string,
  deps: TextOptions['files'] = {},
  options?: DescribeOptions,
): LoopDescription {
  return withEngine((engine) => engine.describeLoop(sourceOf(text, { ...options, files: deps })))
}

/** As `describeLoop`, for a parsed or hand-built loop. */
export function describeSchema(schema: LoopFileSchema, deps: Record<string, string> = {}): LoopDescription {
  return withEngine((engine) => engine.describeSchema(schema, sourceOf('', { files: deps })))
}

/** A loop as a Mermaid flowchart. */
export function graphLoop(text: string, deps: TextOptions['files'] = {}, options?: DescribeOptions): string {
  return withEngine((engine) => engine.graphLoop(sourceOf(text, { ...options, files: deps })))
}

/** The mode that a loop runs in: its own, or else `strict` if it uses a worktree, merges or opens a pull request. */
export function resolveMode(meta: Partial<LoopFileMeta>): Mode {
  return withEngine((engine) => engine.resolveMode(meta))
}
