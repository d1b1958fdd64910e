// Loop files from objects, for tests that are not about syntax.

import { project } from './project.mjs'

const yaml = (fields) =>
  Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
    .join('')

/** The text of a file with these steps, by name. A step's action is `claudeCli` unless it says otherwise. */
export function loopFile(steps, meta = {}) {
  const sections = Object.entries(steps).map(([name, step]) => `## ${name}\n${yaml({ action: 'claudeCli', ...step })}`)
  return `---\n${yaml({ name: 'test', ...meta })}---\n${sections.join('\n')}`
}

/**
 * Runs one step with `run --json` in a new project, which it returns with the run's `code`, `json`, `stdout` and
 * `stderr`, and the step's `output` and `error`. Takes the options of `project`, and the front matter as `meta`.
 */
export async function runStep(t, step, { meta, ...options } = {}) {
  const p = await project(t, options)
  p.write('test.loop', loopFile({ step }, meta))
  const { code, json, stdout, stderr } = await p.cli('run', 'test.loop', '--json')
  return { ...p, code, json, stdout, stderr, output: json.outputs.step, error: json.steps[0].error }
}
