// Running one test file.

import { Secrets } from '../../js-shims/secrets/secrets.js'
import { errorMessage } from '../../js-shims/util/values.js'
import { loadLoop } from '../api/load.js'
import { checkFile } from '../language/check.js'
import type { RunLog } from '../runtime/run.js'
import { requireSteps } from '../runtime/step-names.js'
import { readTestFile } from './test-file.js'

export interface TestResult {
  file: string
  passed: boolean
  /** What differed, or why the test could not run. */
  problems: string[]
  log?: RunLog
}

/** Runs a `NAME.test.yaml` file, for free. It never rejects. */
export async function runTest(file: string): Promise<TestResult> {
  try {
    const { loop, actions = [], vars = {}, mocks = {}, expect = {} } = readTestFile(file)
    const customActions = ['approve', ...actions]
    const checked = checkFile(loop, { customActions, vars: Object.keys(vars), newVars: Object.keys(vars) })
    if (!checked.ok) throw new Error(checked.report)
    requireSteps(loop, Object.keys(expect.calls ?? {}))
    const registry = Object.fromEntries(customActions.map((name) => [name, () => {}]))
    const secrets = new Secrets()
    const log = await loadLoop(loop, registry).run({ vars, mocks, quiet: true, applyOnSuccess: true, secrets })

    const problems = (await import('./compare.js')).differences(expect, log, secrets)
    return { file, passed: problems.length === 0, problems, log }
  } catch (error) {
    return { file, passed: false, problems: [errorMessage(error)] }
  }
}
