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

/** YAML allows these only as escapes, or reads them as line breaks, yet `yaml` writes them as they are. */
const UNESCAPED = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g

/** What it writes, the engine reads back as it was. */
export async function yamlWriter(): Promise<(value: unknown) => string> {
  const { Document, visit } = await import('yaml')
  return (value) => {
    const document = new Document(value, { aliasDuplicateObjects: false, compat: 'yaml-1.1' })
    visit(document, {
      Scalar(_, scalar): void {
        const text = typeof scalar.value === 'string' ? scalar.value : ''
        // As a block, text that starts with a blank line would lose that line's spaces.
        if (text.search(UNESCAPED) >= 0 || /^[ \t]*\n/.test(text)) scalar.type = 'QUOTE_DOUBLE'
      },
    })
    const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`
    return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }).replaceAll(UNESCAPED, escaped)
  }
}
