// The tasks that one worker has in hand: how many run at once, and which executor does each.

import type { ActionRegistry } from '../api/loop.js'
import type { TaskInput, TaskResult } from './protocol.js'
import { Semaphore } from './semaphore.js'
import { TaskExecutor } from './task-executor.js'
import { TASK_RULES } from './task-rules.js'
import type { WorkerSlot } from './worker-slot.js'

export class TaskRunner {
  readonly #slot: WorkerSlot
  readonly #actions: ActionRegistry
  /** Git and the other short tasks have a queue of their own, or each would wait for a long step to end. */
  readonly #queues: { steps: Semaphore; others: Semaphore }
  /** By placement. */
  readonly #executors = new Map<string, TaskExecutor>()
  readonly #inHand = new Set<Promise<unknown>>()

  constructor(slot: WorkerSlot, actions: ActionRegistry, concurrency: number) {
    this.#slot = slot
    this.#actions = actions
    this.#queues = { steps: new Semaphore(concurrency), others: new Semaphore(concurrency) }
  }

  run(input: TaskInput, signal: AbortSignal): Promise<TaskResult> {
    const result = this.#run(input, signal).finally(() => this.#inHand.delete(result))
    this.#inHand.add(result)
    return result
  }

  /** Resolves when the tasks that it has now have ended. */
  async drain(): Promise<void> {
    await Promise.allSettled(this.#inHand)
  }

  async close(): Promise<void> {
    await Promise.all([...this.#executors.values()].map((executor) => executor.close()))
  }

  async #run(input: TaskInput, signal: AbortSignal): Promise<TaskResult> {
    const { task, placement, isOwner } = input
    const executor = this.#executors.get(placement) ?? new TaskExecutor(input, this.#slot, this.#actions)
    this.#executors.set(placement, executor)
    executor.tasks++
    try {
      const queue = TASK_RULES[task.kind].isStep ? this.#queues.steps : this.#queues.others
      return await queue.use(signal, () => executor.perform(input, signal))
    } finally {
      const hasOwnerLeft = task.kind === 'leave' && isOwner
      if (--executor.tasks === 0 && (hasOwnerLeft || !executor.isHeld)) {
        this.#executors.delete(placement)
        await executor.close()
      }
    }
  }
}
