// Snapshots: what the files of a checkout were, as a git tree.
//
// They are made with an index of our own, and their objects go to the run's own store. So taking one changes nothing in
// the user's repo, and deleting the run frees them.

import { copyFileSync, existsSync, lstatSync, mkdirSync, rmSync, statSync, utimesSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { ifExists, randomName } from '../fs/files.js'
import type { Snapshot, Worktree } from '../generated/engine.js'
import { ask, type Checkout, CommandError, git, type Operation } from './command.js'

interface PrivateIndex {
  path: string
  /** The checkout's own index, and how that was when it was last copied. */
  real: string
  copied?: string
  env: Record<string, string>
}

/** The snapshots of one run. */
export class SnapshotStore {
  readonly #directory: string
  /** By the checkout's path. */
  readonly #indexes = new Map<string, PrivateIndex>()

  constructor(directory: string) {
    this.#directory = directory
  }

  *take(checkout: Checkout): Operation<Snapshot> {
    const inPrivate = yield* this.#withIndex(checkout)
    try {
      yield* git(inPrivate, ['add', '--all', '--ignore-errors'])
    } catch (error) {
      // It has added all the rest. A file that git cannot add, such as an empty nested repo, stops the commit later.
      if (!(error instanceof CommandError && error.status === 1)) throw error
    }
    const tree = yield* git(inPrivate, ['write-tree'])
    const head = yield* lastCommit(checkout)
    return { tree, head: head.head, isClean: tree === head.tree }
  }

  /** Makes the worktree as it was: its files, and the commit that its branch is at. Ignored files and folders stay. */
  *restore(tree: Worktree, to: Snapshot): Operation {
    let changed = yield* this.#changesFrom(tree, to.tree)
    const inPrivate = yield* this.#withIndex(tree)
    // The old rules say which files are ignored, so they come back first.
    const rules = changed.filter((name) => basename(name) === '.gitignore')
    if (rules.length > 0) {
      for (const name of rules) rmSync(join(tree.path, name), { force: true })
      yield* git(inPrivate, ['read-tree', '--reset', to.tree])
      const old = (yield* git(inPrivate, ['ls-files', '-z'])).split('\0').filter((name) => rules.includes(name))
      yield* git(inPrivate, ['checkout-index', '--force', '-z', '--stdin'], old.map((name) => `${name}\0`).join(''))
      changed = yield* this.#changesFrom(tree, to.tree)
    }
    yield* git(inPrivate, ['read-tree', '-u', '--reset', to.tree])
    // git deletes a folder with its last file, though an earlier step may have made it.
    for (const folder of new Set(changed.map(dirname))) remake(tree.path, folder)
    yield* leaveAnyRebase(tree)
    yield* git(tree, ['symbolic-ref', 'HEAD', `refs/heads/${tree.branch}`])
    yield* git(tree, ['reset', '--quiet', '--mixed', to.head, '--'])
  }

  /** The tree `onto`, with the changes that lead `from` one tree `to` another. Undefined if they conflict. */
  *apply(checkout: Checkout, onto: string, from: string, to: string): Operation<string | undefined> {
    const [index, patch] = [this.#newFile('index'), this.#newFile('patch')]
    const { env } = yield* this.#withIndex(checkout)
    const apart = { ...checkout, env: { ...env, GIT_INDEX_FILE: index } }
    try {
      yield* git(apart, ['diff-tree', '--patch', '--binary', '--full-index', `--output=${patch}`, from, to])
      if (statSync(patch).size === 0) return onto
      yield* git(apart, ['read-tree', onto])
      if ((yield* ask(apart, ['apply', '--cached', '--3way', '--whitespace=nowarn', patch])) === undefined)
        return undefined
      return yield* git(apart, ['write-tree'])
    } finally {
      for (const file of [index, patch]) rmSync(file, { force: true })
    }
  }

  *changedFiles(checkout: Checkout, from: string, to: string): Operation<string[]> {
    const names = yield* git(yield* this.#withIndex(checkout), ['diff-tree', '-r', '-z', '--name-only', from, to])
    return names.split('\0').filter(Boolean)
  }

  /** The files that now differ from a tree. Afterwards our index lists them all. */
  *#changesFrom(checkout: Checkout, tree: string): Operation<string[]> {
    return yield* this.changedFiles(checkout, tree, (yield* this.take(checkout)).tree)
  }

  /** Call it when a checkout has gone. */
  forget({ path }: Checkout): void {
    const index = this.#indexes.get(path)
    if (index) rmSync(index.path, { force: true })
    this.#indexes.delete(path)
  }

  /** The checkout, with the variables that make git use our index and our objects. */
  *#withIndex(checkout: Checkout): Operation<Checkout> {
    let index = this.#indexes.get(checkout.path)
    if (!index) {
      const paths = yield* git(checkout, ['rev-parse', '--git-path', 'index', '--git-path', 'objects'])
      const [real = '', objects = ''] = paths.split('\n').map((path) => resolve(checkout.path, path))
      const [path, own] = [this.#newFile('index'), join(this.#directory, 'objects')]
      mkdirSync(own, { recursive: true, mode: 0o700 })
      // In quotes, a path may hold the colon that parts a list.
      const shared = JSON.stringify(objects)
      index = {
        path,
        real,
        env: { GIT_INDEX_FILE: path, GIT_OBJECT_DIRECTORY: own, GIT_ALTERNATE_OBJECT_DIRECTORIES: shared },
      }
      this.#indexes.set(checkout.path, index)
    }
    copyIfChanged(index)
    return { ...checkout, env: index.env }
  }

  #newFile(kind: string): string {
    const scratch = join(this.#directory, 'tmp')
    mkdirSync(scratch, { recursive: true, mode: 0o700 })
    return join(scratch, `${kind}-${randomName()}`)
  }
}

/** Makes a folder of a checkout, unless a file or a link now stands on its path. */
function remake(top: string, folder: string): void {
  let path = top
  for (const name of folder.split('/')) {
    path = join(path, name)
    const stat = lstatSync(path, { throwIfNoEntry: false })
    if (!stat) mkdirSync(path)
    else if (!stat.isDirectory()) return
  }
}

/** The real index knows which ignored files are tracked all the same, and spares git from reading unchanged files. */
function copyIfChanged(index: PrivateIndex): void {
  const stat = ifExists(() => statSync(index.real))
  const state = `${stat?.ino} ${stat?.mtimeMs} ${stat?.size}`
  if (!stat || (state === index.copied && existsSync(index.path))) return
  copyFileSync(index.real, index.path)
  // git trusts what an index says of a file only if the index is the newer of the two.
  utimesSync(index.path, stat.atime, stat.mtime)
  index.copied = state
}

/** The last commit, as a snapshot. */
export function* lastCommit(checkout: Checkout): Operation<Snapshot> {
  const [head = '', tree = ''] = (yield* git(checkout, ['rev-parse', 'HEAD', 'HEAD^{tree}'])).split('\n')
  return { head, tree, isClean: true }
}

/** A worker may fail in the middle of one. */
export function* leaveAnyRebase(tree: Worktree): Operation {
  const isRebasing = ['rebase-merge', 'rebase-apply'].some((name) => existsSync(join(tree.gitDir ?? '', name)))
  if (isRebasing && (yield* ask(tree, ['rebase', '--quit'])) === undefined) yield* ask(tree, ['am', '--quit'])
}
