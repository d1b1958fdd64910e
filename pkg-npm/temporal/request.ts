// Checking a loop, and packing it with all that must travel with it.

import { isAbsolute, relative, sep } from 'node:path'
import { readLoopText } from '../../js-shims/fs/loop-text.js'
import type { Budget } from '../../js-shims/generated/engine.js'
import { encode } from '../../js-shims/journal/codec.js'
import type { Vars } from '../../js-shims/run/scope.js'
import { toJson } from '../../js-shims/util/values.js'
import { settingsAround } from '../../js-shims/workers/settings.js'
import { checkFile } from '../language/check.js'
import { check } from '../language/editor.js'
import { type DescribedStep, describeLoop } from '../language/files.js'
import { isFlowPath } from '../language/source.js'
import type { RunRequest } from './protocol.js'

const KEPT = "Temporal's history would keep it. Put it in the workers' environment, or in their ~/.loopdeloop/mcp.json"

export interface StartOptions {
  vars?: Vars
  budget?: Budget
  /** Default: `loop-sdk`. */
  queue?: string
  /** The names of the workers' custom actions. */
  customActions?: string[]
  /** Let a flow's skill steps use every tool. */
  skipPermissions?: boolean
  /** How many events a child workflow's history may have before the next takes over. Default: 10,000. */
  legEvents?: number
  /** How long a worker may be silent before it counts as dead. Default: 30 seconds, and at least 5. */
  heartbeatMs?: number
  /** Hears the checks' warnings, as a terminal would show them. */
  onWarnings?: (report: string) => void
}

/** Throws if the loop must not run. `given` holds the vars that were not saved by an earlier attempt. */
export function buildRequest(file: string, options: StartOptions, given = options.vars): RunRequest {
  const { vars = {}, budget, skipPermissions, legEvents = 10_000, heartbeatMs = 30_000 } = options
  if (!(legEvents >= 10 && legEvents <= 30_000)) throw new RangeError('legEvents must be from 10 to 30,000')
  if (!(heartbeatMs >= 5000)) throw new RangeError('heartbeatMs must be at least 5,000')
  const path = (isAbsolute(file) ? relative('.', file) : file).replaceAll(sep, '/')
  const [text, customActions] = [readLoopText(path), [...new Set(['approve', ...(options.customActions ?? [])])]]
  const newVars = Object.keys(given ?? {})
  const checked = checkFile(path, { text, customActions, vars: Object.keys(vars), newVars, temporal: true })
  if (!checked.ok) throw new Error(`${path} cannot run:\n${checked.report}`)
  refuseSecrets(checked.diagnostics)
  const secretVar = Object.keys(vars).find((name) => looksSecret(name, vars[name]))
  if (secretVar) throw new Error(`the var "${secretVar}" looks like a secret, and ${KEPT}`)
  if (checked.report) options.onWarnings?.(checked.report)

  const isFlow = isFlowPath(path)
  const { name, steps } = describeLoop(text, readLoopText, { path, customActions })
  const skills = isFlow ? (skipPermissions ? 'unconfined' : 'confined') : undefined
  return {
    name,
    source: { path, text, customActions, skills, distributed: true },
    files: Object.fromEntries(checked.files.slice(1).map((other) => [other, readLoopText(other)])),
    settings: settingsAround('.'),
    vars: encode('a var', vars),
    browser: checked.browser,
    hasParallel: hasParallel(steps),
    budget,
    legEvents,
    heartbeatMs,
  }
}

export function refuseSecrets(diagnostics: ReturnType<typeof check>): void {
  const secret = diagnostics.find(({ code }) => code === 'secret')
  if (secret) throw new Error(`${secret.file}:${secret.range.start.line} holds a secret, and ${KEPT}`)
}

/** By the rule that judges a file's own vars. */
function looksSecret(name: string, value: unknown): boolean {
  return check(`---\nvars: ${toJson({ [name]: value })}\n---\n`).some(({ code }) => code === 'secret')
}

function hasParallel(steps: DescribedStep[]): boolean {
  return steps.some(({ action, groups }) => action === 'parallel' || groups.some((group) => hasParallel(group.steps)))
}
