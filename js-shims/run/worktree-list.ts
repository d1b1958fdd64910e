// The list of a run's worktrees. `src/run/worktree/` decides what goes in it.

import type { Worktree, WorktreeCreatedEvent } from '../generated/engine.js'
import type { Scope } from './scope.js'

/** Under this key, the state maps each workdir to the run's worktree for it. */
export const WORKTREE_STATE_KEY = '__worktree'

/** The id of the lane that holds the run's own worktrees. */
export const RUN_LANE = ''

export class WorktreeList {
  /** By lane, and then by repo. */
  readonly #lanes = new Map<string, Map<string, Worktree>>()
  readonly #open = new Map<string, Worktree>()

  set(lane: string, tree: Worktree): void {
    const trees = this.#lanes.get(lane) ?? new Map<string, Worktree>()
    this.#open.delete(trees.get(tree.repo)?.path ?? '')
    this.#lanes.set(lane, trees.set(tree.repo, tree))
    if (!tree.outcome) this.#open.set(tree.path, tree)
  }

  /** Those of one lane or of all, each with its lane. */
  entries(lane?: string): [string, Worktree][] {
    const lanes = lane === undefined ? [...this.#lanes.keys()] : [lane]
    return lanes.flatMap((id) =>
      [...(this.#lanes.get(id)?.values() ?? [])].map((tree) => [id, tree] as [string, Worktree]),
    )
  }

  /** Those whose work is not finished. */
  open(): Worktree[] {
    return [...this.#open.values()]
  }
}

/** The run's own worktrees that only its state names, as after a checkpoint that has no journal. */
export function worktreesInState({ state, run }: Scope): [string, Worktree][] {
  const listed = new Set(run.worktrees.entries(RUN_LANE).map(([, { repo }]) => repo))
  const trees: Worktree[] = Object.values(state.get(WORKTREE_STATE_KEY) ?? {})
  return trees.filter(({ repo }) => !listed.has(repo)).map((tree) => [RUN_LANE, tree])
}

export function exposeWorktree(scope: Scope, workdir: string, tree: WorktreeCreatedEvent): void {
  const { root } = scope.state
  root.set(WORKTREE_STATE_KEY, { ...(root.get(WORKTREE_STATE_KEY) as object | undefined), [workdir]: tree })
  scope.touch('set', WORKTREE_STATE_KEY)
}
