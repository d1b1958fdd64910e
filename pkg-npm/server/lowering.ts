// Turns a definition into the text of a loop file, and the settings that override that file's.

import { resolve } from 'node:path'
import { withEngine } from '../../js-shims/engine/engine.js'
import { readLoopText } from '../../js-shims/fs/loop-text.js'
import { existingDirectory } from '../../js-shims/fs/private-files.js'
import { ask, runAsync } from '../../js-shims/git/command.js'
import type { Overlay } from '../../js-shims/run/overlay.js'
import { errorMessage } from '../../js-shims/util/values.js'
import { readSettings } from '../../js-shims/workers/settings.js'
import type { LoopDefinition } from '../client/types.js'
import { check } from '../language/editor.js'
import { describeLoop } from '../language/files.js'
import { sourceOf } from '../language/source.js'
import { HttpError } from './errors.js'

export interface LoweredLoop {
  /** The name in the loop's text, which may differ from the definition's. */
  name: string
  text: string
  overlay: Overlay
}

export interface LoweringOptions {
  directory: string
  customActions: string[]
  /** Every var that a run will have. Leave it out if a request may bring more. */
  vars?: Record<string, unknown>
  /** Vars that a person has just given. One that the loop does not use is an error, so leave out a webhook's body. */
  newVars?: Record<string, unknown>
}

/** Throws, with every problem, unless the definition could run. */
export function lower(definition: LoopDefinition, options: LoweringOptions): LoweredLoop {
  try {
    return { ...checkedText(definition, options), overlay: overlayOf(definition, options.directory) }
  } catch (error) {
    throw new HttpError(400, errorMessage(error))
  }
}

/** Throws if git would not take the definition's branch. Call it for each new definition: `lower` runs no git. */
export async function checkBranch({ worktree }: LoopDefinition, directory: string): Promise<void> {
  const branch = typeof worktree === 'object' ? worktree.branch : undefined
  if (!branch) return
  const question = ask({ path: directory }, ['check-ref-format', '--branch', branch])
  const printed = await runAsync(question).catch((error: unknown) => {
    throw new HttpError(400, errorMessage(error))
  })
  // The exit code is not enough, as git accepts `@{-1}` and prints the branch that it stands for.
  if (printed !== branch) throw new HttpError(400, `worktree.branch: "${branch}" cannot be the name of a git branch`)
}

function checkedText(
  definition: LoopDefinition,
  { directory, customActions, vars, newVars = {} }: LoweringOptions,
): Omit<LoweredLoop, 'overlay'> {
  const { file, name, stages, model, timeoutMs } = definition
  const path = file && resolve(directory, file)
  const text = path
    ? readLoopText(path)
    : withEngine((engine) =>
        engine.stagesAsLoop(JSON.stringify({ name, stages, model, timeoutMs }), readSettings(directory)),
      )
  const options = { path, files: readLoopText, customActions, vars, newVars: Object.keys(newVars) }
  const errors = check(text, options).filter(({ severity }) => severity === 'error')
  const lines = errors.map(({ file, range: { start }, message }) =>
    path ? `${file}:${start.line}:${start.column}: ${message}` : message,
  )
  if (lines.length > 0) throw new Error(lines.slice(0, 20).join('\n'))
  const refusal = definition.sandbox && withEngine((engine) => engine.unsandboxable(sourceOf(text, options)))
  if (refusal) throw new Error(refusal)
  return { text, name: describeLoop(text, {}, options).name }
}

function overlayOf({ stages, worktree, createPR, sandbox, timeoutMs }: LoopDefinition, project: string): Overlay {
  const { name, branch, directory = '.' } = typeof worktree === 'object' ? worktree : {}
  const isolated = Boolean(worktree || createPR)
  const workdir = stages || isolated ? existingDirectory(project, directory) : undefined
  return { timeoutMs, workdir, worktree: isolated, worktreeName: name, branch, createPR, sandbox }
}
