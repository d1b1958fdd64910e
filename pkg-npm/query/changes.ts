// Records what the agent's file tools change, so that the caller can list, undo and redo it.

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
  /** Which of the caller's messages led to it. */
  index: number
  isAccepted?: boolean
}

export interface Restoration {
  /** What restoring would do to each file: `before` is its text now, and `after` is its text once restored. */
  files: FileModification[]
  /** The files that something other than the agent has changed too. If there are any, nothing is restored. */
  conflicts: string[]
}

const read = (path: string): Content => ifExists(() => (statSync(path).isFile() ? readFileSync(path) : null)) ?? null
const isSame = (a: Content, b: Content): boolean => (a && b ? a.equals(b) : a === b)
const reversed = (changes: Change[]): Change[] =>
  changes.map((change) => ({ ...change, before: change.after, after: change.before })).reverse()

function shown({ path, before, after }: Change): FileModification {
  return { filePath: path, before: before?.toString() ?? null, after: after?.toString() ?? null }
}

/** Merges the changes to each file into one. A file is `broken` if something else changed it between two of them. */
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
  /** One entry for each restore, for `redo`. */
  readonly #undone: Change[][] = []

  constructor(cwd: string) {
    this.#cwd = cwd
  }

  /** Keeps a file's content before a tool call that may change it. */
  begin(id: string, written: string): void {
    try {
      const path = resolveWorkdir(this.#cwd, written)
      this.#writing.set(id, { path, before: read(path) })
    } catch {
      // If we cannot read the file, the tool will fail on it too, and report that itself.
    }
  }

  /** Call it when the tool call has ended. Gives what it changed, if anything. */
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

  /** The messages from `index` on have been forgotten. Their changes now count as those of the next message sent. */
  truncate(index: number): void {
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
