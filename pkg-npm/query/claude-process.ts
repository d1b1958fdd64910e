// What is known of the claude process that is running now, from the notes that the engine sends about it.

import type { BackgroundTask, ChatCommand, ChatNote } from '../../js-shims/workers/steering.js'

export class ClaudeProcess {
  /** Gives the engine a command. It is set only while the process is alive. */
  send: ((command: ChatCommand) => void) | undefined
  /** The model that its next turn will use. */
  model: string | undefined
  /** It has started, and can take messages. */
  isReady = false
  /** It is working on a turn. */
  isBusy = false
  /** We have told it to exit. */
  isEnding = false
  /** It no longer counts its spending correctly, so the next turn needs a new process. */
  needsRestart = false
  tasks: BackgroundTask[] = []
  hasHadTasks = false

  constructor(model: string | undefined) {
    this.model = model
  }

  /** Ignores a note that is not about the process. */
  update(note: ChatNote): void {
    if (note.subtype === 'ready') this.isReady = true
    else if (note.subtype === 'restart') this.needsRestart = true
    else if (note.subtype === 'busy') this.isBusy = note.isBusy
    else if (note.subtype === 'tasks') {
      this.tasks = note.tasks.filter((task) => !task.ambient)
      this.hasHadTasks = true
    }
  }

  /** Has it save the conversation and exit. */
  end(): void {
    this.isEnding = true
    this.send?.({ type: 'end' })
  }
}
