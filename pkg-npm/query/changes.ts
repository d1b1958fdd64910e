// What the agent's file tools have changed, and undoing it.

import { mkdirSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { ifExists } from '../../js-shims/fs/files.js'
import { resolveWorkdir } from '../../js-shims/fs/workdir.js'
import type { FileModification } from './messages.js'

/** Null where there is no file. */
type Content = Buffer | null

interface Change {
  path: string
  before: Content
  after: Content
  /** The message that led to it. */
  index: number
  isAccepted?: boolean
}

export interface Restoration {
  /** Each as it would go, from `before` to `after`. */
  files: FileModification[]
  /** Those that something else has changed too. While there is one, nothing is restored. */
  conflicts: string[]
}

const read = (path: string): Content => ifExists(() => (statSync(path).isFile() ? readFileSync(path) : null)) ?? null
const isSame = (a: Content, b: Content): boolean => (a && b ? a.equals(b) : a === b)
const reversed = (changes: Change[]): Change[] =>
  changes.map((change) => ({ ...change, before: change.after, after: change.before })).reverse()

function shown({ path, before, after }: Change): FileModification {
  return { filePath: path, before: before?.toString() ?? null, after: after?.toString() ?? null }
}

/** One change a file, from the first state to the last. A file is `broken` where one does not start from the one before. */
function merged(changes: Change[]): { whole: Change[]; broken: Set<string> } {
  const [byPath, broken] = [new Map<string, Change>(), new Set<string>()]
  for (const change of changes) {
    const earlier = byPath.get(change.path)
    if (earlier && !isSame(earlier.after, change.before)) broken.add(change.path)
    byPath.set(change.path, { ...(earlier ?? change), after: change.after })
  }
  return { whole: [...byPath.values()], broken }
}

function preview(changes: Change[]): Restoration {
  const { whole, broken } = merged(changes)
  const conflicts = whole.filter(({ path, before }) => broken.has(path) || !isSame(read(path), before))
  return { files: whole.map(shown), conflicts: conflicts.map(({ path }) => path) }
}

function apply(changes: Change[]): FileModification[] {
  const { files, conflicts } = preview(changes)
  if (conflicts.length > 0) {
    const message = `nothing was changed, as something besides the agent's file tools has changed ${conflicts.join(', ')}`
    throw Object.assign(new Error(message), { conflicts })
  }
  for (const { path, after } of merged(changes).whole) {
    if (after) {
      mkdirSync(dirname(path), { recursive: true })
      writeFileSync(path, after)
    } else rmSync(path, { force: true })
  }
  return files
}

export class Changes {
  readonly #cwd: string
  readonly #writing = new Map<string, Pick<Change, 'path' | 'before'>>()
  #made: Change[] = []
  readonly #undone: Change[][] = []

  constructor(cwd: string) {
    this.#cwd = cwd
  }

  /** A call may be about to write. */
  begin(id: string, written: string): void {
    try {
      const path = resolveWorkdir(this.#cwd, written)
      this.#writing.set(id, { path, before: read(path) })
    } catch {
      // What cannot be read cannot be edited either, and the tool will say so.
    }
  }

  /** Gives what the call changed, if anything. */
  finish(id: string, hasFailed: boolean, index: number): FileModification | undefined {
    const begun = this.#writing.get(id)
    this.#writing.delete(id)
    if (!begun || hasFailed) return undefined
    const change = { ...begun, path: this.#real(begun.path), after: read(begun.path), index }
    if (isSame(change.before, change.after)) return undefined
    this.#made.push(change)
    this.#undone.length = 0
    return shown(change)
  }

  list(): FileModification[] {
    return merged(this.#pending()).whole.map(shown)
  }

  accept(path?: string): void {
    for (const change of this.#pending(path)) change.isAccepted = true
  }

  revert(path?: string): FileModification[] {
    return this.#undo(this.#pending(path))
  }

  preview(index: number): Restoration {
    return preview(reversed(this.#since(index)))
  }

  restore(index: number): FileModification[] {
    const changes = this.#since(index)
    const files = this.#undo(changes)
    this.#undone.push(changes)
    return files
  }

  redo(): FileModification[] {
    const changes = this.#undone.at(-1)
    if (!changes) throw new Error('there is no restore to redo')
    const files = apply(changes)
    this.#made.push(...changes)
    this.#undone.pop()
    return files
  }

  /** The messages from `index` on are gone, so what they changed now counts as made by the next one. */
  cut(index: number): void {
    for (const change of [this.#made, ...this.#undone].flat()) change.index = Math.min(change.index, index)
  }

  #undo(changes: Change[]): FileModification[] {
    const [files, gone] = [apply(reversed(changes)), new Set(changes)]
    this.#made = this.#made.filter((change) => !gone.has(change))
    return files
  }

  #since(index: number): Change[] {
    return this.#made.filter((change) => change.index >= index)
  }

  #pending(written?: string): Change[] {
    const path = written === undefined ? undefined : this.#real(resolve(this.#cwd, written))
    const changes = this.#made.filter((change) => !change.isAccepted && change.path === (path ?? change.path))
    if (path !== undefined && changes.length === 0) throw new Error(`the agent has no pending change to ${path}`)
    return changes
  }

  #real(path: string): string {
    return ifExists(() => realpathSync(path)) ?? path
  }
}
