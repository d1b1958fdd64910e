// One task as one activity.

import * as temporal from '@temporalio/workflow'
import type { RunRequest, TaskInput, TaskResult } from '../protocol.js'

/** The worker stopped answering while it had the task, or never took it. */
export type NoAnswer = 'died' | 'absent'

/** What one workflow task asks for must fit in one message of 4 MB. A larger payload goes by reference. */
const BURST_CHARS = 1 << 20
const INLINE_CHARS = 16_000

const burst = { historyLength: 0, chars: 0, pause: undefined as Promise<void> | undefined }

async function withinBurst(chars: number): Promise<void> {
  for (;;) {
    const { historyLength } = temporal.workflowInfo()
    if (burst.historyLength !== historyLength) Object.assign(burst, { historyLength, chars: 0, pause: undefined })
    if (burst.chars < BURST_CHARS) break
    burst.pause ??= temporal.sleep(1)
    await burst.pause
  }
  burst.chars += Math.min(chars, INLINE_CHARS) + 500
}

/** With no `worker`, the first that is free takes it. Throws if the signal aborts before one has. */
export async function dispatch(
  input: TaskInput,
  worker: string | undefined,
  { heartbeatMs }: RunRequest,
  signal: AbortSignal | undefined,
): Promise<TaskResult | NoAnswer> {
  await withinBurst(JSON.stringify(input).length)
  signal?.throwIfAborted()
  const { perform } = temporal.proxyActivities<{ perform(input: TaskInput): Promise<TaskResult> }>({
    summary: `${input.task.kind} ${input.path}`.slice(0, 200),
    taskQueue: worker,
    // A worker takes from its own queue at once, however busy it is.
    scheduleToStartTimeout: worker ? heartbeatMs : undefined,
    startToCloseTimeout: '365d',
    heartbeatTimeout: heartbeatMs,
    // A prompt that goes again costs money, so that is the scheduler's to decide.
    retry: { maximumAttempts: worker || input.task.kind === 'worker' ? 1 : 4 },
    cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    allowEagerDispatch: false,
  })
  const scope = new temporal.CancellationScope()
  const cancel = (): void => scope.cancel()
  signal?.addEventListener('abort', cancel)
  try {
    return await scope.run(() => perform(input))
  } catch (error) {
    const { cause = error } = error as temporal.ActivityFailure
    if (!(cause instanceof temporal.TimeoutFailure)) throw cause
    return cause.timeoutType === 'SCHEDULE_TO_START' ? 'absent' : 'died'
  } finally {
    signal?.removeEventListener('abort', cancel)
  }
}
