// A file shares its names with the loops that run it, which the engine cannot see from the file itself.

import { readdirSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { checkFile } from '../../language/check.js'
import { renameTarget } from '../../language/editor.js'

interface Workspace {
  /** The paths of the open files. */
  open: string[]
  read: (path: string) => string
  customActions: string[]
}

/** Throws if a loop that runs `path`, or another file of that loop, has one of the names. */
export function refuseShared(path: string, names: string[], { open, read, customActions }: Workspace): void {
  const textOf = (file: string): string => orElse(() => read(file), '')
  const near = [dirname(path), dirname(dirname(path))].flatMap((folder) =>
    orElse(() => readdirSync(folder), []).map((name) => join(folder, name)),
  )
  const others = [...new Set([...open, ...near])]
    .filter((file) => file !== path && file.endsWith('.loop') && textOf(file).includes(basename(path)))
    .map((file) => checkFile(file, { text: textOf(file), customActions }).files.map((it) => resolve(it)))
    .flatMap((files) => (files.includes(path) ? files.filter((file) => file !== path) : []))
  for (const file of new Set(others)) {
    const text = textOf(file)
    for (const { 0: word, index } of text.matchAll(/[\w-]+/g)) {
      if (names.includes(word) && renameTarget(text, index, { customActions })) {
        throw new Error(`${file} runs with this file, and has the name "${word}"`)
      }
    }
  }
}

function orElse<T>(get: () => T, fallback: T): T {
  try {
    return get()
  } catch {
    return fallback
  }
}
