// A run's worktrees: one per repo, and one more per repo for each concurrent item that uses it.

import { existsSync, mkdirSync, realpathSync } from 'node:fs'
import { join, resolve, sep } from 'node:path'
import { ifExists } from '../files.js'
import type { Lane, Scope } from '../scope.js'
import { resolveWorkdir } from '../workdir.js'
import { letSignalsThrough } from './git.js'
import { continueBranch } from './lasting.js'
import type { WorktreeCreatedEvent } from './record.js'
import { type Closing, close, commit, create, hasChanges, locate, merge, reopen, type Worktree } from './tree.js'

export const WORKTREE_STATE_KEY = '__worktree'

/** The lanes' worktrees that this process has forked or caught up. */
const upToDate = new WeakSet<Worktree>()

/** Where a workdir is in the worktree that this scope uses. */
export function enterWorktree(scope: Scope, workdir: string, loopName: string): string {
  const directory = resolveWorkdir(scope.run.cwd, workdir)
  const { repo, prefix } = locate(directory)
  // git follows links, as in a home directory that is one, and writes `/` on Windows too.
  const real = (path: string): string => `${ifExists(() => realpathSync.native(path)) ?? path}${sep}`
  const top = real(repo)
  const isOurs = [...scope.run.worktrees.values()].some((trees) =>
    [...trees.values()].some(({ path }) => top.startsWith(real(path))),
  )
  if (isOurs) return directory
  const inside = resolve(join(treeFor(scope, scope.lane, repo, loopName).path, prefix))
  // A directory that holds no tracked file is not checked out.
  if (existsSync(directory)) mkdirSync(inside, { recursive: true })
  publish(scope, workdir, treeFor(scope, undefined, repo, loopName))
  return inside
}

/** As `enterWorktree`, for a step. It throws if the run was stopped while git worked. */
export async function enterForStep(scope: Scope, workdir: string, loopName: string): Promise<string> {
  const directory = enterWorktree(scope, workdir, loopName)
  await letSignalsThrough()
  scope.signal.throwIfAborted()
  return directory
}

function treeFor(scope: Scope, lane: Lane | undefined, repo: string, loopName: string): Worktree {
  const known =
    scope.run.worktrees.get(lane?.id ?? '')?.get(repo) ??
    (lane ? undefined : published(scope).find((tree) => tree.repo === repo))
  // A lasting branch is never worked on itself, so a run that goes on after completing forks it again.
  const open = known && !(known.lasting && known.outcome) ? reopen(known) : undefined
  if (known && !known.lasting && !open && (known.outcome === 'kept' || known.outcome === 'pr')) {
    throw new Error(`the branch ${known.branch} is gone, with the work that this run had done. Start a new run`)
  }
  if (open && (!lane || upToDate.has(open))) return remember(scope, lane, open)
  if (lane) {
    const parent = treeFor(scope, lane.parent, repo, loopName)
    commit(parent, `Save the work of ${loopName} so far`)
    const tree = open ? catchUp(open, parent) : create(repo, parent, `${loopName}-item`)
    upToDate.add(tree)
    return remember(scope, lane, tree)
  }
  const { branch, worktreeName = loopName, createPR = false } = scope.run.overlay
  const made = branch
    ? continueBranch(repo, branch, worktreeName, createPR)
    : create(repo, { path: repo }, worktreeName)
  const tree = remember(scope, undefined, made)
  void scope.run.notify('worktree:created', facts(tree))
  return tree
}

/** An item that goes on after a resume must see what earlier steps have changed since. */
function catchUp(tree: Worktree, parent: Worktree): Worktree {
  commit(tree, 'Save the work of an item so far')
  const conflicts = merge(tree, parent.branch)
  if (conflicts)
    throw new Error(`its earlier work conflicts with what the run has done since, in ${conflicts}. See ${tree.path}`)
  return tree
}

function remember({ run }: Scope, lane: Pick<Lane, 'id'> | undefined, tree: Worktree): Worktree {
  const id = lane?.id ?? ''
  if (run.worktrees.get(id)?.get(tree.repo) !== tree) run.journal?.append({ type: 'worktree', lane: id, tree }, true)
  run.setWorktree(id, tree)
  return tree
}

/** Closing a lane's worktree is journaled, and what goes wrong is logged. */
export function closingIn(scope: Scope, lane: Pick<Lane, 'id'>): Closing {
  return {
    record: (closed) => remember(scope, lane, closed),
    warn: (message) => void scope.run.notify('log', { message: `warning: ${message}`, path: scope.path }),
  }
}

/** Merges what an item did into the branch that it forked from. A conflict fails the item, and keeps its worktree. */
export function joinLane(scope: Scope, lane: Lane): void {
  for (const tree of scope.run.worktrees.get(lane.id)?.values() ?? []) {
    const open = tree.outcome ? undefined : reopen(tree)
    if (!open) continue
    commit(open, `Add the work of ${lane.path}`)
    if (hasChanges(open)) {
      const parent = treeFor(scope, lane.parent, tree.repo, 'run')
      commit(parent, 'Save the work so far')
      const conflicts = merge(parent, open.branch)
      if (conflicts)
        throw new Error(`its changes conflict with another item's, in ${conflicts}. They are kept in ${open.path}`)
    }
    close(open, 'merged', closingIn(scope, lane))
  }
}

function facts({ repo, path, branch, baseRef }: Worktree): WorktreeCreatedEvent {
  return { repo, path, branch, baseRef }
}

function published({ state }: Scope): Worktree[] {
  return Object.values(state.get(WORKTREE_STATE_KEY) ?? {})
}

/** Runners read the run's worktrees from its state. */
function publish(scope: Scope, workdir: string, tree: Worktree): void {
  const { root } = scope.state
  root.set(WORKTREE_STATE_KEY, { ...(root.get(WORKTREE_STATE_KEY) as object | undefined), [workdir]: facts(tree) })
  scope.touch('set', WORKTREE_STATE_KEY)
}
