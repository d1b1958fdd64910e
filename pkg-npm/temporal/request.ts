// Checking a loop, and gathering what the workers need to run it.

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

const SECRET_ADVICE =
  "Temporal's history would keep it. Put it in the workers' environment, or in their ~/.loopdeloop/mcp.json"

export interface StartOptions {
  vars?: Vars
  budget?: Budget
  /** Default: `loop-sdk`. */
  queue?: string
  /** The names of the workers' custom actions. */
  customActions?: string[]
  /** Let a flow's skill steps use every tool. */
  skipPermissions?: boolean
  /** How many events a segment's history may have before the next segment takes over. Default: 10,000. */
  segmentEvents?: number
  /** @deprecated Use `segmentEvents`. */
  legEvents?: number
  /** How long a worker may be silent before it counts as dead. Default: 30 seconds, and at least 5. */
  heartbeatMs?: number
  /** Called with the checks' warnings, formatted for a terminal. */
  onWarnings?: (report: string) => void
}

/** Throws if the checks fail. On a resume, `given` has only the new vars, as the saved ones were checked before. */
export function buildRequest(file: string, options: StartOptions, given = options.vars): RunRequest {
  const {
    vars = {},
    budget,
    skipPermissions,
    legEvents = 10_000,
    segmentEvents = legEvents,
    heartbeatMs = 30_000,
  } = options
  if (!(segmentEvents >= 10 && segmentEvents <= 30_000)) throw new RangeError('segmentEvents must be from 10 to 30,000')
  if (!(heartbeatMs >= 5000)) throw new RangeError('heartbeatMs must be at least 5,000')
  const path = (isAbsolute(file) ? relative('.', file) : file).replaceAll(sep, '/')
  const [text, customActions] = [readLoopText(path), [...new Set(['approve', ...(options.customActions ?? [])])]]
  const newVars = Object.keys(given ?? {})
  const checked = checkFile(path, { text, customActions, vars: Object.keys(vars), newVars, temporal: true })
  if (!checked.ok) throw new Error(`${path} cannot run:\n${checked.report}`)
  refuseSecrets(checked.diagnostics)
  const secretVar = Object.keys(vars).find((name) => looksSecret(name, vars[name]))
  if (secretVar) throw new Error(`the var "${secretVar}" looks like a secret, and ${SECRET_ADVICE}`)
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
    segmentEvents,
    heartbeatMs,
  }
}

export function refuseSecrets(diagnostics: ReturnType<typeof check>): void {
  const secret = diagnostics.find(({ code }) => code === 'secret')
  if (secret) throw new Error(`${secret.file}:${secret.range.start.line} holds a secret, and ${SECRET_ADVICE}`)
}

/** It asks the checker, so that the rule is the same as for a var in a file. */
function looksSecret(name: string, value: unknown): boolean {
  return check(`---\nvars: ${toJson({ [name]: value })}\n---\n`).some(({ code }) => code === 'secret')
}

function hasParallel(steps: DescribedStep[]): boolean {
  return steps.some(({ action, groups }) => action === 'parallel' || groups.some((group) => hasParallel(group.steps)))
}
