// Whole YAML files, such as mocks and tests.

import { withEngine } from '../../js-shims/engine/engine.js'
import { readLoopText } from '../../js-shims/fs/loop-text.js'
import { errorMessage } from '../../js-shims/util/values.js'

/** Hands a file's data to `read`. An error from either names the file. */
export function readYaml<T>(path: string, read: (data: unknown) => T): T {
  const text = readLoopText(path)
  try {
    return read(withEngine((engine) => engine.parseYaml(text)))
  } catch (cause) {
    throw new Error(`${path}: ${errorMessage(cause)}`, { cause })
  }
}

/** `data` is what JSON can hold. The engine reads the text back as it was. */
export function toYaml(data: unknown): string {
  return withEngine((engine) => engine.writeYaml(data))
}
