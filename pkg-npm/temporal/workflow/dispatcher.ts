// Sends each task to a worker as one activity, and keeps the segment within Temporal's limits.

import * as temporal from '@temporalio/workflow'
import {
  promptActivityId,
  REFUSED,
  type TaskActivities,
  type TaskInput,
  type TaskResult,
  workerQueue,
} from '../protocol.js'
import { Semaphore } from '../semaphore.js'
import { TASK_RULES } from '../task-rules.js'
import { cancelOnAbort } from './sleep.js'

/** Why a task has no result. */
export type NoResult =
  /** The worker took it, and then its heartbeats stopped. */
  | { miss: 'died' }
  /** The worker did not take it from its queue. */
  | { miss: 'absent' }
  /** The worker is running, but cannot do it now. */
  | { miss: 'refused'; reason: string }

export interface Destination {
  /** With none, the first worker that is free takes the task. */
  worker: string | undefined
  signal: AbortSignal | undefined
  /** For a prompt, the position of its `share` line. */
  promptLine?: number
}

/** Temporal stalls a workflow that has over 2,000 activities pending. */
const MOST_PENDING = 1000
/** Temporal terminates a workflow at 51,200 events or 50 MB. The difference is room for the pending tasks' results. */
const MOST_EVENTS = 40_000
const MOST_BYTES = 16 << 20
/** What one workflow task asks for must fit in a message of 4 MB. */
const BATCH_CHARS = 1 << 20
/** A larger payload goes to the store, so no task takes more of that message. */
const INLINE_CHARS = 16_000

export class Dispatcher {
  readonly #heartbeatMs: number
  readonly #pending = new Semaphore(MOST_PENDING)
  /** What the current workflow task has asked for. Each workflow task sees a new `historyLength`. */
  #batch: { historyLength: number; chars: number; next?: Promise<void> } = { historyLength: 0, chars: 0 }
  #running = 0
  #sent = 0
  /** Aborts when the tasks that the history has no room for are to fail. */
  readonly #closing = new AbortController()
  readonly #closed = new Promise((resolve) => this.#closing.signal.addEventListener('abort', resolve))
  #hasHeldBack = false

  constructor(heartbeatMs: number) {
    this.#heartbeatMs = heartbeatMs
  }

  /** The history has no room for the tasks that are waiting, and all others have ended. */
  get isStuck(): boolean {
    return this.#hasHeldBack && this.#running === 0
  }

  /** Fails the tasks that are waiting, and any that come later. */
  close(): void {
    this.#closing.abort()
  }

  /** Throws if the signal aborts before a worker has taken the task. */
  async send(input: TaskInput, to: Destination): Promise<TaskResult | NoResult> {
    const answer = await this.#pending.use(to.signal, async () => {
      to.signal?.throwIfAborted()
      if (!this.#hasRoom(input)) return undefined
      await this.#joinBatch(JSON.stringify(input).length)
      // This waits until the scheduler has done all it can, which may be to cancel the task. If an activity is scheduled
      // and cancelled in one workflow task, beside a local activity, that workflow task never ends.
      await temporal.condition(() => true)
      to.signal?.throwIfAborted()
      return this.#hasRoom(input) ? this.#schedule(input, to) : undefined
    })
    if (answer) return answer
    this.#hasHeldBack = true
    await this.#closed
    throw new Error("the segment's history is full")
  }

  /** There is at most one `leave` for each lane that has had a task, so those always fit. */
  #hasRoom({ task }: TaskInput): boolean {
    const { historyLength, historySize } = temporal.workflowInfo()
    return task.kind === 'leave' || (historyLength < MOST_EVENTS && historySize < MOST_BYTES)
  }

  /** Waits for the next workflow task if this one has asked for enough. */
  async #joinBatch(chars: number): Promise<void> {
    for (;;) {
      const { historyLength } = temporal.workflowInfo()
      if (this.#batch.historyLength !== historyLength) this.#batch = { historyLength, chars: 0 }
      if (this.#batch.chars < BATCH_CHARS) break
      this.#batch.next ??= temporal.sleep(1)
      await this.#batch.next
    }
    this.#batch.chars += Math.min(chars, INLINE_CHARS) + 500
  }

  async #schedule(input: TaskInput, { worker, signal, promptLine }: Destination): Promise<TaskResult | NoResult> {
    const { performTask } = temporal.proxyActivities<TaskActivities>({
      activityId: promptLine === undefined ? undefined : promptActivityId(promptLine, this.#sent++),
      summary: `${input.task.kind} ${input.path}`.slice(0, 200),
      taskQueue: worker && workerQueue(worker),
      scheduleToStartTimeout: worker ? this.#heartbeatMs : undefined,
      startToCloseTimeout: '365d',
      heartbeatTimeout: this.#heartbeatMs,
      retry: { maximumAttempts: worker || TASK_RULES[input.task.kind].isCharged ? 1 : 4 },
      cancellationType: 'WAIT_CANCELLATION_COMPLETED',
      allowEagerDispatch: false,
    })
    this.#running++
    try {
      return await cancelOnAbort(signal, () => performTask(input))
    } catch (error) {
      const { cause = error } = error as temporal.ActivityFailure
      if (cause instanceof temporal.ApplicationFailure && cause.type === REFUSED)
        return { miss: 'refused', reason: cause.message }
      if (!(cause instanceof temporal.TimeoutFailure)) throw cause
      return { miss: cause.timeoutType === 'SCHEDULE_TO_START' ? 'absent' : 'died' }
    } finally {
      this.#running--
    }
  }
}
