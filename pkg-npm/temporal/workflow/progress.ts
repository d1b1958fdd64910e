// A segment's own part of the journal. It also saves that part in the segment's history as it grows, so that the work
// of a segment that never finishes is not lost. `savedWork` in `../histories.ts` reads it back.

import * as temporal from '@temporalio/workflow'
import { recordsOf } from '../../../js-shims/journal/records.js'
import { journalWithout, type Placement, type Progress, type ProgressActivities } from '../protocol.js'

export class SegmentProgress {
  readonly #lines: string[] = []
  /** The positions of the `share` lines of the prompts that await their outcome. */
  readonly #openPrompts = new Set<number>()
  #unsaved = noChanges()
  #hasUnsaved = false
  #isStopped = false
  #saving: Promise<unknown> = Promise.resolve()

  get journal(): string {
    return this.#lines.join('')
  }

  /** The journal of a segment that stops now. Read it only while no worker has any of the open prompts. */
  get journalWithoutOpenPrompts(): string {
    return journalWithout(this.#lines, this.#openPrompts)
  }

  append(line: string): void {
    this.#lines.push(`${line}\n`)
    this.#changes().lines.push(`${line}\n`)
  }

  /** Give no placement for one that was deleted. */
  notePlacement(lane: string, placement: Placement | undefined): void {
    this.#changes().placements[lane] = placement ?? null
  }

  /** Call it when the scheduler asks for a prompt, having just journaled its share. Gives the position of that line. */
  openPrompt(path: string): number {
    let line = this.#lines.length - 1
    const isShare = (text = ''): boolean => recordsOf(text).some((it) => it.type === 'share' && it.path === path)
    while (line >= 0 && !isShare(this.#lines[line])) line--
    this.#openPrompts.add(line)
    this.#changes().openPrompts[line] = true
    return line
  }

  closePrompt(line: number): void {
    this.#openPrompts.delete(line)
    this.#changes().openPrompts[line] = false
  }

  /**
   * Saves the changes each time that the scheduler has done all it can. Temporal commits them together with the tasks
   * that they led to, so no task starts before the lines that precede it are safe. It never resolves.
   */
  async keepSaving(hasUnreadDeliveries: () => boolean): Promise<never> {
    const { saveProgress } = temporal.proxyLocalActivities<ProgressActivities>({ startToCloseTimeout: '1h' })
    for (let index = 0; ; index++) {
      await temporal.condition(() => this.#hasUnsaved && !this.#isStopped)
      const saved = saveProgress({ index, ...this.#unsaved, hasUnreadDeliveries: hasUnreadDeliveries() })
      this.#saving = Promise.all([this.#saving, saved]).then(() => {})
      this.#unsaved = noChanges()
      this.#hasUnsaved = false
    }
  }

  /** Await it before the workflow returns. If a local activity is still pending then, its workflow task never ends. */
  async stopSaving(): Promise<void> {
    this.#isStopped = true
    await this.#saving
  }

  #changes(): Changes {
    this.#hasUnsaved = true
    return this.#unsaved
  }
}

type Changes = Pick<Progress, 'lines' | 'placements' | 'openPrompts'>

function noChanges(): Changes {
  return { lines: [], placements: {}, openPrompts: {} }
}
