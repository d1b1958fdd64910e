// What mock files and `NAME.test.yaml` files hold.

import { existsSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { withEngine } from '../../js-shims/engine/engine.js'
import type { RunStatus } from '../../js-shims/generated/engine.js'
import type { Mocks } from '../../js-shims/mock/answers.js'
import type { Vars } from '../../js-shims/run/scope.js'
import { readYaml } from '../language/yaml.js'

export interface Expectations {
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
  expect?: Expectations
}

export const SUFFIX = /\.test\.ya?ml$/

/** A test file serves as a mock file too. */
export function readMockFile(path: string): Mocks {
  if (SUFFIX.test(path)) return readTestFile(path).mocks ?? {}
  return readYaml(path, (data) => {
    withEngine((engine) => new engine.MockTable(data ?? {}, false).free())
    return (data ?? {}) as Mocks
  })
}

/** In what it gives, `loop` is an absolute path. */
export function readTestFile(path: string): TestFile {
  return readYaml(path, (data) => {
    withEngine((engine) => engine.checkTestFile(data))
    const test: Partial<TestFile> = Object.fromEntries(Object.entries(data as object).filter(([, it]) => it !== null))
    return { ...test, loop: test.loop === undefined ? loopBeside(path) : resolve(dirname(path), test.loop) }
  })
}

function loopBeside(path: string): string {
  const stem = resolve(path).replace(SUFFIX, '')
  const found = ['.loop', '.jsonc', '.json'].map((extension) => stem + extension).find((file) => existsSync(file))
  if (!found) throw new Error(`there is no ${stem}.loop, so "loop" must say which file to test`)
  return found
}
