// A worktree as plain data, which events, logs and journals hold.

export interface WorktreeCreatedEvent {
  /** The top of the user's checkout. */
  repo: string
  path: string
  branch: string
  /** The commit that it started from. */
  baseRef: string
}

export interface Worktree extends WorktreeCreatedEvent {
  /** The branch that the checkout was on. */
  baseBranch?: string
  gitDir?: string
  /** Set once the directory has been removed. `unchanged` and `merged` leave no branch. */
  outcome?: 'unchanged' | 'kept' | 'merged' | 'pr'
  url?: string
}
