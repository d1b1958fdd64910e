// How each kind of task is treated. A new kind of job does not compile until it has a row here.

import type { Task } from './protocol.js'

interface TaskRule {
  /**
   * It is the work of a step. It counts against a worker's `concurrency`, and a later segment does not repeat it.
   * Other tasks are short, and each segment may ask for them again.
   */
  isStep: boolean
  /** It goes to the run's own worker, whichever item asks for it. */
  isOnRunWorker?: true
  /** It costs money. If its worker dies, the scheduler charges it and decides whether it goes again. */
  isCharged?: true
  /** It can use the browser. */
  usesPage?: true
  /** A cancel does not stop it, just as on one machine. Half a merge or a clean-up is worse than a late one. */
  ignoresCancel?: true
}

export const TASK_RULES: Record<Task['kind'], TaskRule> = {
  worker: { isStep: true, isCharged: true, usesPage: true },
  shell: { isStep: true },
  browser: { isStep: true, usesPage: true },
  send: { isStep: true },
  action: { isStep: true, usesPage: true },
  readLoop: { isStep: false, isOnRunWorker: true },
  git: { isStep: false, isOnRunWorker: true, ignoresCancel: true },
  claim: { isStep: false },
  leave: { isStep: false, ignoresCancel: true },
}
