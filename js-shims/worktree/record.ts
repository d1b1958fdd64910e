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
  /** The branch that runs continue one after another. It gets this one's work once the run has completed. */
  lasting?: string
  /** Set once the directory has been removed. `unchanged` and `merged` leave no branch. */
  outcome?: 'unchanged' | 'kept' | 'merged' | 'pr'
  url?: string
}
