import type { Emitter } from './emitter.js'
import type { Journal } from './journal/journal.js'
import { Outside } from './journal/outside.js'
import type { StandIn } from './mock/stand-in.js'
import type { Overlay } from './overlay.js'
import { platform } from './platform.js'
import type { Scope } from './scope.js'
import { Secrets } from './secrets/secrets.js'
import type { Worktree } from './worktree/tree.js'

let runs = 0

/** What every scope of one run shares. A `Context` made by hand counts as a run of its own. */
export class RunServices {
  readonly id = ++runs >>> 0
  cwd = platform.cwd()
  readonly scratch = platform.scratch()
  /** Gives the text of a `loop:` file. */
  readLoop = platform.readLoop
  /** By lane, which is empty for the run itself, and then by repo. */
  readonly worktrees = new Map<string, Map<string, Worktree>>()
  outside = new Outside()
  readonly secrets: Secrets
  overlay: Overlay = {}
  /** The text of each project's settings, as the run first found it. A worker's edit to one changes nothing. */
  settings = new Map<string, string | undefined>()
  /** How many are running. */
  workers = 0
  journal: Journal | undefined
  /** Set for a run that is mocked or recorded. */
  standIn: StandIn | undefined
  /** Saves the state in the middle of a step. A run that is not saved anywhere has none. */
  saveState: ((scope: Scope) => void) | undefined
  /** Set to stop the run once its current steps have ended. */
  paused = false
  /** The outermost loop's listeners. */
  readonly emitter: Emitter | undefined
  /** The listeners that show desktop notifications. A free run has none. */
  notifier: Emitter | undefined
  /** Our own listeners, which print progress and keep the log file. */
  readonly #observer: Emitter | undefined

  constructor(emitter: Emitter | undefined, observer: Emitter | undefined, secrets = new Secrets()) {
    this.secrets = secrets
    this.emitter = emitter
    this.#observer = observer
  }

  hears(topic: string): boolean {
    return this.emitter?.hears(topic) || this.#observer?.hears(topic) || this.notifier?.hears(topic) || false
  }

  /** Every listener gets the event with its secrets masked. */
  notify(name: string, event: object): Promise<void> | undefined {
    if (!this.#observer?.hasListeners(name) && !this.emitter?.hasListeners(name) && !this.notifier) return undefined
    const data = this.secrets.maskFields(event)
    this.#observer?.notify(name, data)
    const heard = this.emitter?.notify(name, data)
    const shown = this.notifier?.notify(name, data)
    return shown ? shown.then(() => heard) : heard
  }

  setWorktree(lane: string, tree: Worktree): void {
    this.worktrees.set(lane, (this.worktrees.get(lane) ?? new Map()).set(tree.repo, tree))
  }
}
