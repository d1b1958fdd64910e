// What mock files and `NAME.test.yaml` files hold.

import { existsSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import type { RunStatus } from '../../js-shims/generated/engine.js'
import { type Mocks, readAnswers } from '../../js-shims/mock/answers.js'
import type { Vars } from '../../js-shims/run/scope.js'
import { listOf, MAP, misfit, oneOf, type Shape, TEXT } from '../../js-shims/util/shapes.js'
import { isMap } from '../../js-shims/util/values.js'
import { readYaml } from '../language/yaml.js'

export interface Expected {
  status?: RunStatus
  /** Part of the run's error. */
  error?: string
  outputs?: Record<string, unknown>
  prompts?: Record<string, unknown>
  calls?: Record<string, number>
}

export interface TestFile {
  loop: string
  /** The names of the loop's custom actions. They are mocked, so their code is not needed. */
  actions?: string[]
  vars?: Vars
  mocks?: Mocks
  expect?: Expected
}

export const SUFFIX = /\.test\.ya?ml$/

const FIELDS = { loop: TEXT, actions: listOf('names'), vars: MAP, mocks: MAP, expect: MAP }
const EXPECT_FIELDS: Record<string, Shape> = {
  status: oneOf('completed', 'failed'),
  error: TEXT,
  outputs: MAP,
  prompts: MAP,
  calls: ['a map of whole numbers', (value) => isMap(value) && Object.values(value).every(Number.isInteger)],
}

/** A test file serves as a mock file too. */
export function readMockFile(path: string): Mocks {
  if (SUFFIX.test(path)) return readTestFile(path).mocks ?? {}
  return readYaml(path, (data) => {
    readAnswers(data ?? {})
    return (data ?? {}) as Mocks
  })
}

/** In what it gives, `loop` is an absolute path. */
export function readTestFile(path: string): TestFile {
  return readYaml(path, (data) => {
    const test: Partial<TestFile> = withFields(data, FIELDS, '')
    const expect = withFields(test.expect ?? {}, EXPECT_FIELDS, 'expect.')
    readAnswers(test.mocks ?? {})
    return { ...test, expect, loop: test.loop === undefined ? loopBeside(path) : resolve(dirname(path), test.loop) }
  })
}

function withFields(data: unknown, fields: Record<string, Shape>, prefix: string): object {
  if (!isMap(data)) throw new Error(`a test must be a map with some of ${Object.keys(fields).join(', ')}`)
  const problem = misfit(data, fields, prefix, null)
  if (problem) throw new Error(problem)
  return Object.fromEntries(Object.entries(data).filter(([, value]) => value !== null))
}

function loopBeside(path: string): string {
  const stem = resolve(path).replace(SUFFIX, '')
  const found = ['.loop', '.jsonc', '.json'].map((extension) => stem + extension).find((file) => existsSync(file))
  if (!found) throw new Error(`there is no ${stem}.loop, so "loop" must say which file to test`)
  return found
}
