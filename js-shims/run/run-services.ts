import { EffectsAndWaits } from '../journal/effects-and-waits.js'
import type { Journal } from '../journal/journal.js'
import { Secrets } from '../secrets/secrets.js'
import type { Emitter } from '../util/emitter.js'
import type { Interceptor } from './interceptor.js'
import type { JobLog } from './job-log.js'
import type { Overlay } from './overlay.js'
import type { Platform } from './platform.js'
import type { Scope } from './scope.js'
import { WorktreeList } from './worktree-list.js'

let runs = 0

/** What every scope of one run shares. A `Context` made by hand counts as a run of its own. */
export class RunServices {
  readonly id = ++runs >>> 0
  readonly platform: Platform
  cwd: string
  readonly scratch: ReturnType<Platform['scratch']>
  readonly worktrees = new WorktreeList()
  effectsAndWaits = new EffectsAndWaits()
  readonly secrets: Secrets
  overlay: Overlay = {}
  /** The text of each project's settings, as the run first found it. A worker's edit to one changes nothing. */
  settings = new Map<string, string | undefined>()
  /** How many are running. */
  workers = 0
  journal: Journal | undefined
  jobLog: JobLog | undefined
  /** Set for a run that is mocked or recorded. */
  interceptor: Interceptor | undefined
  /** Saves the state in the middle of a step. A run that is not saved anywhere has none. */
  saveState: ((scope: Scope) => void) | undefined
  /** Set to stop the run once its current steps have ended. */
  paused = false
  /** The outermost loop's listeners. */
  readonly emitter: Emitter | undefined
  /** The listeners that show desktop notifications. A mocked run has none. */
  notifier: Emitter | undefined
  /** Our own listeners, which print progress and keep the log file. */
  readonly #observer: Emitter | undefined

  constructor(platform: Platform, emitter?: Emitter, observer?: Emitter, secrets = new Secrets()) {
    this.platform = platform
    this.cwd = platform.cwd()
    this.scratch = platform.scratch()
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
}
