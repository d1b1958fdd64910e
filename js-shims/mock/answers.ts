// What a step asks, and what a mock may answer.

import { misfit, oneOf, type Shape, TEXT } from '../util/shapes.js'
import { isMap } from '../util/values.js'

/** Something that a step asked of the world. */
export interface Call {
  path: string
  /** A worker's name, or an action's. */
  action: string
  /** The prompt, command or message, with its refs resolved. */
  text: string
}

export interface Answer {
  output?: unknown
  /** The step fails with this. A `verify` is rejected, and a command exits with 1 and has it on stderr. */
  error?: string
  exitCode?: number
  stderr?: string
  /** For a worker's `error`: it gave the verdict `failed` (the default), crashed, or reached a limit. */
  ending?: 'rejected' | 'failed' | 'limit'
}

/** By a step's name or path: its output, an `Answer`, or `{ sequence: [...] }` of those, whose last one repeats. */
export type Mocks = Record<string, unknown>

const FIELDS: Record<string, Shape> = {
  output: ['', () => true],
  error: TEXT,
  stderr: TEXT,
  exitCode: ['a whole number from 0 to 255', (value) => typeof value === 'number' && (value & 255) === value],
  ending: oneOf('rejected', 'failed', 'limit'),
}

/** Throws, naming the mock, if one is malformed. */
export function readAnswers(mocks: unknown): Map<string, Answer[]> {
  if (!isMap(mocks)) throw new TypeError('mocks must be a map from step names to outputs')
  const read = (key: string, mock: unknown): Answer[] => {
    if (!isMap(mock) || Object.keys(mock).join() !== 'sequence') return [readAnswer(key, mock)]
    const { sequence } = mock
    if (!Array.isArray(sequence) || sequence.length === 0) {
      throw new TypeError(`the mock of "${key}": "sequence" must be a list with something in it`)
    }
    return sequence.map((answer) => readAnswer(key, answer))
  }
  return new Map(Object.entries(mocks).map(([key, mock]) => [key, read(key, mock)]))
}

function readAnswer(key: string, mock: unknown): Answer {
  const names = isMap(mock) ? Object.keys(mock) : []
  if (!names.some((name) => Object.hasOwn(FIELDS, name) || /^exit[-_ ]?code$/i.test(name))) return { output: mock }
  // Taken for data, `{ exitcode: 2 }` would turn a failure into a success.
  const refuse = (problem: string): Error =>
    new TypeError(`the mock of "${key}": ${problem}. If the map is the step's output, put it under "output"`)
  const problem = misfit(mock as object, FIELDS)
  if (problem) throw refuse(problem)
  if (names.includes('ending') && !names.includes('error')) throw refuse('"ending" needs "error"')
  return mock as Answer
}
