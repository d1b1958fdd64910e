// Finding `.loop/settings.json`. `src/settings.rs` reads it.

import { existsSync, realpathSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { ifExists } from '../fs/files.js'
import { readLoopText } from '../fs/loop-text.js'
import { resolveWorkdir } from '../fs/workdir.js'
import type { SettingsFile } from '../generated/engine.js'
import type { TravellingSettings } from '../run/overlay.js'
import type { RunServices } from '../run/run-services.js'

const fileOf = (project: string): string => join(project, '.loop', 'settings.json')

export function readSettings(project: string): string | undefined {
  return ifExists(() => readLoopText(fileOf(project)))
}

/** The settings that bind a worker: those for where its run started, and those for its workdir as written. */
export function projectsOf(run: RunServices, workdir: string | null): SettingsFile[] {
  const starts = [run.cwd, ...(workdir === null ? [] : [resolveWorkdir(run.cwd, workdir)])]
  const trees = run.worktrees.open()
  const here = [...new Set(starts.flatMap(upToRepo))].map((root) => {
    if (!run.settings.has(root)) run.settings.set(root, readSettings(root))
    return { root, text: run.settings.get(root) }
  })
  const brought = (run.overlay.settings ?? []).map(({ root, text }) => ({ root: join(real(run.cwd), root), text }))
  return [...here, ...brought].flatMap(({ root, text }) => {
    if (text === undefined) return []
    const twins = trees.flatMap(({ repo, path }) =>
      relative(repo, root).startsWith('..') ? [] : join(real(path), relative(repo, root)),
    )
    const top = upToRepo(root).at(-1) ?? root
    const within = existsSync(join(top, '.git')) ? relative(top, root) : undefined
    return { path: fileOf(root), text, roots: [root, ...twins], within }
  })
}

/** Those for a directory, to take to another machine. */
export function settingsAround(directory: string): TravellingSettings {
  return upToRepo(directory).flatMap((root) => {
    const text = readSettings(root)
    return text === undefined ? [] : { root: relative(real(directory), root), text }
  })
}

const real = (path: string): string => ifExists(() => realpathSync(path)) ?? path

/** A directory, and if it is in a git repo, those above it up to the top. */
export function upToRepo(start: string): string[] {
  const directories = [real(start)]
  for (let directory = real(start); !existsSync(join(directory, '.git')); directory = dirname(directory)) {
    if (dirname(directory) === directory) return directories.slice(0, 1)
    directories.push(dirname(directory))
  }
  return directories
}
