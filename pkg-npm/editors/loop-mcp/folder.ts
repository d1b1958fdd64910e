// The loop files that the server offers: those directly in one folder, and nothing that a name or a link leads to.

import { lstatSync, mkdirSync, readdirSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { ifExists, replaceFile } from '../../../js-shims/fs/files.js'
import { readLoopText } from '../../../js-shims/fs/loop-text.js'
import { checkFile } from '../../language/check.js'

const folder = resolve(process.env.LOOP_DIR || '.loop')

function pathOf(filename: string): string {
  if (!/^[^./\\:\p{Cc}][^/\\:\p{Cc}]*$/u.test(filename))
    throw new Error(`${JSON.stringify(filename)} must be a plain file name, such as review.loop`)
  const path = join(folder, filename.endsWith('.loop') ? filename : `${filename}.loop`)
  if (lstatSync(path, { throwIfNoEntry: false })?.isFile() === false)
    throw new Error(`${path} is a link or a folder, not a file`)
  return path
}

/** The warnings. It throws the report if there is an error. */
function check(path: string, text?: string): string {
  const { ok, report } = checkFile(path, { customActions: ['approve'], text })
  if (!ok) throw new Error(report)
  return report && `\n\n${report}`
}

export function writeLoop(filename: string, content: string): string {
  const path = pathOf(filename)
  const warnings = check(path, content)
  mkdirSync(folder, { recursive: true })
  replaceFile(path, content, { mode: 0o666 })
  return `Wrote ${path}${warnings}`
}

export function readLoop(filename: string): string {
  return readLoopText(pathOf(filename))
}

export function validateLoop(filename: string): string {
  return `${filename} is valid${check(pathOf(filename))}`
}

export function listLoops(): string {
  const entries = ifExists(() => readdirSync(folder, { withFileTypes: true })) ?? []
  const names = entries.filter((entry) => entry.isFile() && entry.name.endsWith('.loop')).map(({ name }) => name)
  return names.sort().join('\n') || `There are no .loop files in ${folder}`
}
