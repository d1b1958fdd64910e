import type { Emitter } from './emitter.js'
import { Scratch } from './scratch.js'

let runs = 0

/** What every scope of one run shares. A `Context` made by hand counts as a run of its own. */
export class RunServices {
  readonly id = ++runs >>> 0
  readonly cwd = process.cwd()
  readonly scratch = new Scratch()
  /** The outermost loop's listeners. */
  readonly emitter: Emitter | undefined
  /** Prints progress, unless the run is quiet. */
  readonly #printer: Emitter | undefined

  constructor(emitter: Emitter | undefined, printer: Emitter | undefined) {
    this.emitter = emitter
    this.#printer = printer
  }

  hears(topic: string): boolean {
    return this.emitter?.hears(topic) || this.#printer?.hears(topic) || false
  }

  notify(name: string, data: unknown): Promise<void> | undefined {
    this.#printer?.notify(name, data)
    return this.emitter?.notify(name, data)
  }
}
