import { resolve } from 'node:path'
import type { Session } from '../../js-shims/browser/session.js'
import { readLoopText } from '../../js-shims/fs/loop-text.js'
import { inspectLoop } from '../language/check.js'
import { type LoopFileSchema, parseLoopFile } from '../language/files.js'
import { isFlowPath, parseFlowContent } from '../language/flows-file.js'
import type { FlowDefinition } from '../language/flows-types.js'
import type { RunLog, RunOptions } from '../runtime/run.js'
import type { RunHandle } from './background.js'
import { type ActionRegistry, Loop } from './loop.js'
import { notifyOn } from './notify.js'

export interface LoadOptions {
  /** The most turns that any worker gets, whatever its step says. */
  maxTurnsCap?: number
  /** Ignore the file's `notify`. */
  skipNotify?: boolean
  /** Let a flow's skill steps use every tool. */
  skipPermissions?: boolean
}

/** Reads a file and parses it as `parseLoopFile` does. */
export function loadLoopFile(path: string): LoopFileSchema {
  return parseLoopFile(readLoopText(path))
}

export async function parseFlowFile({ filePath }: { filePath: string }): Promise<FlowDefinition> {
  if (typeof filePath !== 'string') throw new TypeError('parseFlowFile needs { filePath }')
  return parseFlowContent({ content: readLoopText(filePath) })
}

/** Reads and checks a file, and throws with every problem in it. More steps and listeners can be added to the loop. */
export function loadLoop(
  path: string,
  actions: ActionRegistry = {},
  { maxTurnsCap, skipNotify, skipPermissions }: LoadOptions = {},
): Loop {
  const customActions = Object.keys(actions)
  for (const name of customActions) {
    if (typeof actions[name] !== 'function') throw new TypeError(`the custom action "${name}" must be a function`)
  }
  if (maxTurnsCap != null && !(Number.isInteger(maxTurnsCap) && maxTurnsCap >= 1)) {
    throw new TypeError(`maxTurnsCap must be a whole number from 1, not ${maxTurnsCap}`)
  }
  const text = readLoopText(path)
  const source = { path: resolve(path), text, customActions, maxTurnsCap }
  if (isFlowPath(path)) {
    const skills = skipPermissions ? 'unconfined' : 'confined'
    const { name } = parseFlowContent({ content: text })
    return Loop.fromFile(name, { source: { ...source, skills }, actions: {} })
  }
  const { name, notify } = inspectLoop(text, customActions)
  const loop = Loop.fromFile(name, { source, actions: { ...actions } })
  return notify && !skipNotify ? notifyOn(loop, typeof notify === 'object' ? notify : {}) : loop
}

export async function runFile(
  path: string,
  session?: Session | null,
  options: RunOptions = {},
  actions: ActionRegistry = {},
): Promise<RunLog> {
  return loadLoop(path, actions).run({ ...options, session: session ?? options.session })
}

export function runFileBackground(
  path: string,
  session?: Session | null,
  options: RunOptions = {},
  actions: ActionRegistry = {},
): RunHandle {
  return loadLoop(path, actions).runBackground({ ...options, session: session ?? options.session })
}
