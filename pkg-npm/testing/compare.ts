// Showing how a mocked run differs from what its test expects. `src/mock/compare.rs` decides whether it does.

import { structuredPatch } from 'diff'
import { withEngine } from '../../js-shims/engine/engine.js'
import type { Mismatch, RunTexts } from '../../js-shims/generated/engine.js'
import type { Secrets } from '../../js-shims/secrets/secrets.js'
import { toText } from '../../js-shims/util/values.js'
import type { RunLog } from '../runtime/run.js'
import type { Expectations } from './test-file.js'

/** A line diff takes time that grows with the square of the lines that differ. */
const MOST_CHANGED_LINES = 2000

/** Each way in which the run differs from what was expected, with secrets masked. */
export function differences(expect: Expectations, log: RunLog, secrets: Secrets): string[] {
  const { status, error, failedStep, missingMock, outputs, calls = [] } = log
  const run = { status, error, failedStep, lacksMock: missingMock === true, paths: calls.map(({ path }) => path) }
  const read = (value: unknown, isMasked: boolean): string => toText(isMasked ? secrets.maskValue(value) : value)
  const texts: RunTexts = {
    output: (name, isMasked) => (Object.hasOwn(outputs, name) ? read(outputs[name], isMasked) : undefined),
    prompt: (call, isMasked) => read(calls[call]?.text, isMasked),
    mask: (text) => secrets.mask(text),
  }
  return withEngine((engine) => engine.compareRun(expect, run, texts)).map((found) => secrets.mask(withDiff(found)))
}

function withDiff({ message, texts }: Mismatch): string {
  if (!texts) return message
  const [expected, actual] = texts
  const patch = structuredPatch('', '', `${expected}\n`, `${actual}\n`, '', '', { maxEditLength: MOST_CHANGED_LINES })
  if (!patch) return `${message} in more than ${MOST_CHANGED_LINES} lines`
  return `${message} (- expected, + actual):\n${patch.hunks.map(({ lines }) => lines.join('\n')).join('\n…\n')}`
}
