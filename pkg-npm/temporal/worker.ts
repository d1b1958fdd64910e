// A worker: it runs the workflows, takes tasks from the shared queue when it has room, and has a queue of its own.

import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import type { Context } from '@temporalio/activity'
import type * as Sdk from '@temporalio/worker'
import { findPackage } from '../../js-shims/fs/peers.js'
import { errorMessage } from '../../js-shims/util/values.js'
import type { ActionRegistry } from '../api/loop.js'
import { type ConnectOptions, connectWith, loadTemporal } from './connection.js'
import { DEFAULT_QUEUE, type TaskInput, type TaskResult } from './protocol.js'
import { TaskExecutor } from './task-executor.js'
import { WorkerSlot } from './worker-slot.js'

/** A cancel reaches a task with the answer to a heartbeat. */
const HEARTBEAT_MS = 1000
const SWEEP_MS = 2000
/** Tasks on its own queue wait here for room, so that only a dead worker leaves one in the queue. */
const OWN_QUEUE_SLOTS = 2000

export interface WorkerOptions extends ConnectOptions {
  /** Default: `loop-sdk`. */
  queue?: string
  /** How many steps it does at once. Default: 4. */
  concurrency?: number
  actions?: ActionRegistry
}

export interface RunningWorker {
  readonly name: string
  /** Rejects if it fails. */
  readonly stopped: Promise<void>
  /** Takes no more steps, and resolves when those in hand have ended. */
  stop(): Promise<void>
}

export async function startWorker(options: WorkerOptions = {}): Promise<RunningWorker> {
  const { queue = DEFAULT_QUEUE, concurrency = 4, actions = {} } = options
  const sdk = await loadTemporal<typeof Sdk>('worker')
  const [manifest = ''] = findPackage('@temporalio/worker', process.cwd())
  const activity: { Context: typeof Context } = createRequire(manifest)('@temporalio/activity')
  const logger = new sdk.DefaultLogger('WARN', ({ message, meta }) => {
    // Our own queue is for activities alone, and a run that fails is no fault of the worker's.
    if (message.startsWith('No workflows registered') || message === 'Workflow failed') return
    console.error(`temporal: ${message}${meta?.error ? `: ${errorMessage(meta.error)}` : ''}`)
  })
  try {
    sdk.Runtime.install({
      logger,
      shutdownSignals: [],
      telemetryOptions: { logging: { filter: { core: 'ERROR' }, forward: {} } },
    })
  } catch {
    // The program has set Temporal up its own way.
  }
  const shared = await connectWith((given) => sdk.NativeConnection.connect(given), options)
  const workflowBundle = await sdk.bundleWorkflowCode({
    workflowsPath: join(__dirname, 'workflows.cjs'),
    logger: new sdk.DefaultLogger('ERROR'),
    // Under `npx`, Temporal's packages are not beside ours.
    webpackConfigHook: (config) => ({
      ...config,
      resolve: { ...config.resolve, modules: ['node_modules', join(dirname(manifest), '../..')] },
    }),
  })

  const slot = await WorkerSlot.take(queue)
  await slot.endOrphans()
  const [executors, semaphore] = [new Map<string, TaskExecutor>(), new Semaphore(concurrency)]
  async function perform(input: TaskInput): Promise<TaskResult> {
    const context = activity.Context.current()
    const beat = setInterval(() => context.heartbeat(), HEARTBEAT_MS)
    const executor = executors.get(input.placement) ?? new TaskExecutor(input, slot, actions)
    executors.set(input.placement, executor)
    executor.users++
    try {
      return await semaphore.use(context.cancellationSignal, () => executor.perform(input, context.cancellationSignal))
    } finally {
      clearInterval(beat)
      const isLeft = input.task.kind === 'leave' && input.isOwner
      if (--executor.users === 0 && (isLeft || !executor.isHeld)) {
        executors.delete(input.placement)
        await executor.close()
      }
    }
  }

  const common = {
    ...shared,
    identity: slot.name,
    activities: { perform },
    maxHeartbeatThrottleInterval: HEARTBEAT_MS,
    shutdownGraceTime: '20d',
  } satisfies Partial<Sdk.WorkerOptions>
  const workers = await Promise.all([
    sdk.Worker.create({
      ...common,
      taskQueue: queue,
      workflowBundle,
      maxConcurrentActivityTaskExecutions: concurrency,
      maxCachedWorkflows: 100,
      // A workflow that computes for over 5 seconds, as in resuming a long journal, would crash each worker in turn.
      // The server's limit on a task remains. The SDK's types leave this option out.
      ...{ isolateExecutionTimeout: '40d' },
    }),
    sdk.Worker.create({ ...common, taskQueue: slot.name, maxConcurrentActivityTaskExecutions: OWN_QUEUE_SLOTS }),
  ])
  const sweep = setInterval(() => slot.endOrphans().catch((error) => logger.warn(errorMessage(error))), SWEEP_MS)
  const shutDown = (): void => {
    for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown()
  }
  const runs = workers.map((worker) => worker.run().finally(shutDown))
  const stopped = Promise.allSettled(runs).then(async () => {
    clearInterval(sweep)
    await Promise.all([...executors.values()].map((executor) => executor.close()))
    await shared.connection.close()
    slot.leave()
    await Promise.all(runs)
  })
  return {
    name: slot.name,
    stopped,
    stop(): Promise<void> {
      shutDown()
      return stopped
    },
  }
}

/** Lets so many tasks in at once, in the order that they came. */
class Semaphore {
  #free: number
  readonly #waiting = new Set<() => void>()

  constructor(size: number) {
    this.#free = size
  }

  /** A task that is cancelled while it waits is let in at once, to say so. */
  async use<T>(signal: AbortSignal, task: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--
    else {
      await new Promise<void>((enter) => {
        this.#waiting.add(enter)
        signal.addEventListener('abort', () => {
          if (this.#waiting.delete(enter)) this.#free--
          enter()
        })
      })
    }
    return task().finally(() => {
      const [next] = this.#free < 0 ? [] : this.#waiting
      if (next && this.#waiting.delete(next)) next()
      else this.#free++
    })
  }
}
