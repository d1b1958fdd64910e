// The files in a worktree that git ignores, such as `node_modules`. No commit or snapshot holds them.

import * as fs from 'node:fs'
import { copyFile } from 'node:fs/promises'
import { dirname, join, sep } from 'node:path'
import { hasCode, removeAll } from '../fs/files.js'
import type { IgnoredCopy } from '../generated/engine.js'
import { type Checkout, git, type Operation, pause, wait } from './command.js'

const ENTRIES_AT_ONCE = 500
const LARGE_BYTES = 1 << 20
const FOLDER = 'folder'

/** The ignored files and folders, without what is inside those folders. */
export function* listIgnored(checkout: Checkout): Operation<string[]> {
  const listed = yield* git(checkout, ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'])
  const names: string[] = []
  for (const name of listed.split('\0').filter(Boolean)) {
    const last = names.at(-1)
    if (!last?.endsWith('/') || !name.startsWith(last)) names.push(name)
  }
  return names.map((name) => name.replace(/\/$/, ''))
}

/** Keeps some files of one directory equal to those of another. A second call copies only what has been changed. */
export class Mirror {
  readonly #from: string
  readonly #to: string
  /** How each copy was when it was made. */
  readonly #copied = new Map<string, string>()
  #visited = 0
  #result: IgnoredCopy = { virtualenvs: [] }

  constructor(from: string, to: string) {
    this.#from = from
    this.#to = to
  }

  /** A name that the source lacks is deleted. */
  *update(names: Iterable<string>): Operation<IgnoredCopy> {
    this.#result = { virtualenvs: [] }
    for (const name of names) {
      fs.mkdirSync(dirname(join(this.#to, name)), { recursive: true })
      yield* this.#update(name)
    }
    return this.#result
  }

  *#update(name: string): Operation {
    if (++this.#visited % ENTRIES_AT_ONCE === 0) yield* pause(0)
    const [from, to] = [join(this.#from, name), join(this.#to, name)]
    const present = stateOf(to)
    if (present === undefined || present !== this.#copied.get(name)) {
      this.#copied.delete(name)
      if (present) removeAll(to)
      if (!(yield* this.#copy(name, from, to))) return
      this.#copied.set(name, stateOf(to) ?? '')
    }
    if (this.#copied.get(name) !== FOLDER) return
    const inside = new Set([...(stateOf(from) === FOLDER ? fs.readdirSync(from) : []), ...fs.readdirSync(to)])
    for (const child of inside) yield* this.#update(join(name, child))
  }

  /** A folder is made empty. False if there is nothing to copy. */
  *#copy(name: string, from: string, to: string): Operation<boolean> {
    const stat = fs.lstatSync(from, { throwIfNoEntry: false })
    if (stat?.isDirectory()) {
      // Its scripts name its own path, so a copy would run the original's packages.
      if (fs.existsSync(join(from, 'pyvenv.cfg'))) {
        this.#result.virtualenvs.push(name)
        return false
      }
      fs.mkdirSync(to)
    } else if (stat?.isSymbolicLink()) {
      const target = fs.readlinkSync(from)
      fs.symlinkSync(target.startsWith(this.#from + sep) ? this.#to + target.slice(this.#from.length) : target, to)
    } else if (stat?.isFile()) {
      const blocking = (): void => fs.copyFileSync(from, to, fs.constants.COPYFILE_FICLONE)
      if (stat.size < LARGE_BYTES) blocking()
      else yield* wait({ blocking, async: () => copyFile(from, to, fs.constants.COPYFILE_FICLONE) })
      fs.utimesSync(to, stat.atime, stat.mtime)
    } else return false
    return true
  }
}

function stateOf(path: string): string | undefined {
  const stat = fs.lstatSync(path, { throwIfNoEntry: false })
  return stat?.isDirectory() ? FOLDER : stat && `${stat.mtimeMs} ${stat.ctimeMs} ${stat.size}`
}

/** Moves files from one directory to the same places in another. `existing` says what becomes of those already there. */
export function* moveAll(from: string, to: string, names: string[], existing: 'replace' | 'keep'): Operation {
  for (const name of names) {
    const present = existing === 'keep' ? stateOf(join(to, name)) : undefined
    if (present === FOLDER && stateOf(join(from, name)) === FOLDER)
      yield* moveAll(join(from, name), join(to, name), fs.readdirSync(join(from, name)), existing)
    if (present) continue
    removeAll(join(to, name))
    fs.mkdirSync(dirname(join(to, name)), { recursive: true })
    try {
      fs.renameSync(join(from, name), join(to, name))
    } catch (error) {
      if (!hasCode(error, 'EXDEV', 'EACCES')) throw error
      yield* new Mirror(from, to).update([name])
    }
  }
}
