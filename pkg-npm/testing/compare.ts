// Holding a mocked run to what its test expects.

import { isDeepStrictEqual } from 'node:util'
import { structuredPatch } from 'diff'
import { keysOf } from '../../js-shims/mock/calls.js'
import type { Secrets } from '../../js-shims/secrets/secrets.js'
import { isMap, toJson, toText } from '../../js-shims/util/values.js'
import type { RunLog } from '../runtime/run.js'
import type { Expected } from './test-file.js'

/** A line diff takes time that grows with the square of the lines that differ. */
const MOST_CHANGED_LINES = 2000

type Compare = typeof difference

/** Each way in which the run differs from what was expected. */
export function differences(expected: Expected, log: RunLog, secrets: Secrets): string[] {
  // A recording expects the mask where the loop's own text has a secret.
  const compare: Compare = (what, wanted, value) => {
    const found = difference(what, wanted, value) && difference(what, wanted, secrets.maskValue(value))
    return found && secrets.mask(found)
  }
  const {
    error,
    status = error === undefined ? 'completed' : 'failed',
    outputs = {},
    prompts = {},
    calls = {},
  } = expected
  const found: (string | undefined)[] = []
  const why = log.error === undefined ? '' : `: ${log.failedStep ? `${log.failedStep}: ` : ''}${log.error}`
  if (log.status !== status) found.push(`the run should have ${status}, but it ${log.status}${why}`)
  else if (error !== undefined) found.push(difference('the error', { contains: secrets.mask(error) }, log.error))

  const asked = new Map(Object.keys(prompts).map((key): [string, string[]] => [key, []]))
  const counts = new Map<string, number>()
  for (const { path, text } of log.calls ?? []) {
    const keys = keysOf(path)
    asked.get(keys.find((key) => asked.has(key)) ?? '')?.push(text)
    for (const key of new Set(keys)) counts.set(key, (counts.get(key) ?? 0) + 1)
  }
  for (const [key, texts] of asked) found.push(...promptDifferences(key, prompts[key], texts, compare))
  for (const [key, count] of Object.entries(calls)) {
    if ((counts.get(key) ?? 0) !== count) found.push(`"${key}" should make ${count} calls, not ${counts.get(key) ?? 0}`)
  }
  for (const [name, output] of Object.entries(outputs)) {
    const has = Object.hasOwn(log.outputs, name)
    found.push(has ? compare(`the output of "${name}"`, output, log.outputs[name]) : `"${name}" has no output`)
  }
  return found.filter((problem) => problem !== undefined)
}

/** A list has one entry for each call. Anything else must hold for every call. */
function promptDifferences(key: string, expected: unknown, texts: string[], compare: Compare): (string | undefined)[] {
  const list = Array.isArray(expected) ? expected : undefined
  if (!list && texts.length === 0) return [`"${key}" made no call`]
  const found = texts.slice(0, list?.length).map((text, at) => {
    return compare(
      `the prompt of "${key}"${texts.length > 1 ? `, call ${at + 1},` : ''}`,
      list ? list[at] : expected,
      text,
    )
  })
  if (list && list.length !== texts.length) found.push(`"${key}" should make ${list.length} calls, not ${texts.length}`)
  return found
}

function difference(what: string, expected: unknown, value: unknown): string | undefined {
  const actual = comparable(value)
  if (isMap(expected) && Object.keys(expected).join() === 'contains') {
    const part = comparable(expected.contains)
    return actual.includes(part) ? undefined : `${what} should contain ${toJson(part)}, but is:\n${actual}`
  }
  const wanted = comparable(expected)
  if (wanted === actual || (typeof expected === 'object' && isSameData(expected, actual))) return undefined
  const limits = { maxEditLength: MOST_CHANGED_LINES }
  const patch = structuredPatch('', '', `${wanted}\n`, `${actual}\n`, '', '', limits)
  if (!patch) return `${what} differs in more than ${MOST_CHANGED_LINES} lines`
  return `${what} differs (- expected, + actual):\n${patch.hunks.map(({ lines }) => lines.join('\n')).join('\n…\n')}`
}

/** A mocked screenshot is empty, and YAML's `|` adds a line break that its author does not mean. */
function comparable(value: unknown): string {
  return toText(value)
    .replaceAll(/\[binary \d+ bytes\]/g, '[binary]')
    .trimEnd()
}

function isSameData(data: unknown, json: string): boolean {
  try {
    return isDeepStrictEqual(data, JSON.parse(json))
  } catch {
    return false
  }
}
