// What a run keeps of its files, outside its worktrees: snapshots, and the ignored files of a worktree that has gone.

import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { ifExists, removeAll } from '../fs/files.js'
import type { IgnoredCopy, KeptFiles, Worktree } from '../generated/engine.js'
import type { RunServices } from '../run/run-services.js'
import { RUN_LANE } from '../run/worktree-list.js'
import type { Operation } from './command.js'
import { listIgnored, Mirror, moveAll } from './ignored.js'
import { SnapshotStore } from './snapshots.js'

const ofRun = new WeakMap<RunServices, Map<string, RunFiles>>()

/** Those of one repo. */
export class RunFiles {
  readonly snapshots: SnapshotStore
  readonly #directory: string
  /** It is in the run's folder, where `prune` will find it. */
  readonly #isInRunFolder: boolean
  /** By the lane's path, with the ignored files of the worktree that the lane forks from. */
  readonly #mirrors = new Map<string, { mirror: Mirror; names: string[] }>()

  /** A run with no folder keeps them beside its worktree. */
  static of(run: RunServices, tree: Worktree): RunFiles {
    const { repo } = tree
    const byRepo = ofRun.get(run) ?? new Map<string, RunFiles>()
    ofRun.set(run, byRepo)
    const own = run.worktrees.entries(RUN_LANE).find(([, it]) => it.repo === repo)?.[1] ?? tree
    const directory = run.folder ? join(run.folder, 'files', `${basename(repo)}-${hashOf(repo)}`) : `${own.path}.files`
    const files = byRepo.get(directory) ?? new RunFiles(directory, run.folder !== undefined)
    byRepo.set(directory, files)
    return files
  }

  private constructor(directory: string, isInRunFolder: boolean) {
    this.snapshots = new SnapshotStore(directory)
    this.#directory = directory
    this.#isInRunFolder = isInRunFolder
  }

  /** Gives a lane the ignored files of its parent, and no others. */
  *copyIgnored(lane: Worktree, parent: Worktree): Operation<IgnoredCopy> {
    const known = this.#mirrors.get(lane.path) ?? {
      mirror: new Mirror(parent.path, lane.path),
      names: yield* listIgnored(parent),
    }
    this.#mirrors.set(lane.path, known)
    return yield* known.mirror.update(new Set([...known.names, ...(yield* listIgnored(lane))]))
  }

  /** Moves a worktree's ignored files here, or for an item those that it made in its lane. */
  *keepIgnored(tree: Worktree, item: string | null): Operation<KeptFiles> {
    const [place, copied] = [this.#placeOf(item), new Set(this.#mirrors.get(tree.path)?.names)]
    const isWanted = (name: string): boolean =>
      item ? !copied.has(name) : this.#isInRunFolder || basename(name) !== 'node_modules'
    const directory = join(place, 'ignored')
    const names = existsSync(tree.path) ? (yield* listIgnored(tree)).filter(isWanted) : []
    if (names.length === 0) return { directory, names }
    yield* moveAll(tree.path, directory, names, 'replace')
    writeFileSync(join(place, 'ignored.json'), JSON.stringify([...new Set([...keptIn(place), ...names])]))
    return { directory, names }
  }

  /** Moves them back, for a run that goes on after it had completed, or an item that is tried again. */
  *returnIgnored(tree: Worktree, item: string | null): Operation {
    const place = this.#placeOf(item)
    const names = keptIn(place).filter((name) => existsSync(join(place, 'ignored', name)))
    // git may track a file of the same name by now.
    yield* moveAll(join(place, 'ignored'), tree.path, names, 'keep')
    for (const name of ['ignored.json', 'ignored']) removeAll(join(place, name))
  }

  #placeOf(item: string | null): string {
    return item ? join(this.#directory, 'items', hashOf(item)) : this.#directory
  }

  /** Call it when a worktree has been removed. */
  forget(tree: Worktree): void {
    this.snapshots.forget(tree)
    this.#mirrors.delete(tree.path)
    if (this.#directory !== `${tree.path}.files`) return
    // Nothing could ever ask for these snapshots, or free them.
    const spare = keptIn(this.#directory).length === 0 ? [''] : ['objects', 'tmp', 'items']
    for (const name of spare) removeAll(join(this.#directory, name))
  }
}

function hashOf(text: string): string {
  return process.getBuiltinModule('node:crypto').hash('sha256', text).slice(0, 12)
}

function keptIn(directory: string): string[] {
  return JSON.parse(ifExists(() => readFileSync(join(directory, 'ignored.json'), 'utf8')) ?? '[]')
}

/** The ignored files and folders that a run's folder holds, by their paths in their worktrees. */
export function keptFiles(runFolder: string): string[] {
  const folder = join(runFolder, 'files')
  return (ifExists(() => readdirSync(folder)) ?? []).flatMap((repo) => keptIn(join(folder, repo)))
}
