// From a definition to a loop file and what is laid over it.

import { resolve } from 'node:path'
import { withEngine } from '../../js-shims/engine/engine.js'
import { readLoopText } from '../../js-shims/fs/loop-text.js'
import { existingDirectory } from '../../js-shims/fs/private-files.js'
import { ask, runBlocking } from '../../js-shims/git/command.js'
import type { Overlay } from '../../js-shims/run/overlay.js'
import { errorMessage } from '../../js-shims/util/values.js'
import { readSettings } from '../../js-shims/workers/settings.js'
import type { LoopDefinition } from '../client/types.js'
import { check } from '../language/editor.js'
import { describeLoop } from '../language/files.js'
import { sourceOf } from '../language/source.js'
import { Refused } from './errors.js'

export interface Lowered {
  /** As the loop's text has it. */
  name: string
  text: string
  overlay: Overlay
}

export interface Surroundings {
  directory: string
  customActions: string[]
  /** Every var that a run will have. Leave it out if a request may bring more. */
  vars?: Record<string, unknown>
  /** Those that a request has just given, which the loop must have a use for. A webhook's are not its sender's choice. */
  newVars?: Record<string, unknown>
}

/** Throws, with every problem, unless the definition could run. */
export function lower(definition: LoopDefinition, surroundings: Surroundings): Lowered {
  try {
    return { ...checkedText(definition, surroundings), overlay: overlayOf(definition, surroundings.directory) }
  } catch (error) {
    throw new Refused(400, errorMessage(error))
  }
}

function checkedText(
  definition: LoopDefinition,
  { directory, customActions, vars, newVars = {} }: Surroundings,
): Omit<Lowered, 'overlay'> {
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
  // git would expand `@{-1}`, and take a leading dash for an option.
  if (branch && runBlocking(ask({ path: project }, ['check-ref-format', '--branch', branch])) !== branch) {
    throw new Error(`worktree.branch: "${branch}" cannot be the name of a git branch`)
  }
  const isolated = Boolean(worktree || createPR)
  const workdir = stages || isolated ? existingDirectory(project, directory) : undefined
  return { timeoutMs, workdir, worktree: isolated, worktreeName: name, branch, createPR, sandbox }
}
