import { accessSync, constants, readFileSync, realpathSync, statSync } from 'node:fs'
import { cannotWrite, replaceFile } from '../../js-shims/fs/files.js'
import { readLoopText } from '../../js-shims/fs/loop-text.js'
import { fix } from '../language/editor.js'
import { printable } from '../runtime/progress/format.js'

/** Mends a file and those that it reaches, and says what it changed. */
export function fixFile(path: string, customActions: string[]): void {
  const before = readLoopText(path)
  const { text, others, fixed } = fix(before, { path, files: readLoopText, customActions })
  if (text !== before) save(path, text)
  for (const other of others) save(other.file, other.text)
  for (const { file, range, message } of fixed)
    console.error(printable(`fixed ${file}:${range.start.line}: ${message}`))
}

/** The file keeps its byte order mark and its mode, and a link to it stays one. */
function save(path: string, text: string): void {
  try {
    const real = realpathSync(path)
    accessSync(real, constants.W_OK)
    const mark = readFileSync(real, 'utf8').startsWith('\ufeff') ? '\ufeff' : ''
    replaceFile(real, mark + text, { mode: statSync(real).mode })
  } catch (error) {
    throw cannotWrite(path, error)
  }
}
