// Finding a project's git directory from the files alone, as starting git would slow every command down.

import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { ifExists } from '../fs/files.js'

export interface Checkout {
  top: string
  /** For a linked worktree or a submodule, its own one. */
  gitDir: string
}

/** `directory` must be a real path. As git does, this ignores a repo that someone else owns, such as one in `/tmp`. */
export function checkoutOf(directory: string): Checkout | undefined {
  for (let top = directory; ; top = dirname(top)) {
    const gitDir = gitDirAt(join(top, '.git'))
    if (gitDir) return statSync(gitDir).uid === statSync(directory).uid ? { top, gitDir } : undefined
    if (dirname(top) === top) return undefined
  }
}

function gitDirAt(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false })
  const named = stats?.isFile() ? /^gitdir: (.+)/.exec(readFileSync(path, 'utf8'))?.[1] : undefined
  const gitDir = named ? resolve(dirname(path), named) : path
  return stats && existsSync(join(gitDir, 'HEAD')) ? realpathSync(gitDir) : undefined
}

/** The git directory that all of a repo's worktrees share. */
export function commonDirectory({ gitDir }: Checkout): string {
  return resolve(gitDir, ifExists(() => readFileSync(join(gitDir, 'commondir'), 'utf8').trim()) ?? '.')
}
