// A worker process. It polls the queues that `protocol.ts` names, with one of Temporal's `Worker` objects for each purpose.

import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import type * as ActivitySdk from '@temporalio/activity'
import type * as ClientSdk from '@temporalio/client'
import type * as Sdk from '@temporalio/worker'
import { findPackage } from '../../js-shims/fs/peers.js'
import { errorMessage } from '../../js-shims/util/values.js'
import type { ActionRegistry } from '../api/loop.js'
import { type ConnectOptions, connectWith, loadTemporal } from './connection.js'
import {
  buildQueue,
  DEFAULT_QUEUE,
  type ProgressActivities,
  REFUSED,
  type TaskActivities,
  type WatchActivities,
  watchQueue,
  workerQueue,
} from './protocol.js'
import { ping, recoverAbandoned, STICKY_QUEUE_MS, terminateIfAbandoned } from './takeover.js'
import { TaskRunner } from './task-runner.js'
import { WorkerSlot } from './worker-slot.js'

/** Temporal delivers a cancel in its reply to a heartbeat, so this is also how long a cancel can take. */
const HEARTBEAT_MS = 1000
const SWEEP_MS = 2000
/** A worker takes every task from its own queue at once, however busy it is. A task left there shows that it is gone. */
const OWN_QUEUE_SLOTS = 10_000
/** How long a segment may need to put a task's result in its journal, if another worker had it and has died. */
const JOURNALING_MS = 2 * STICKY_QUEUE_MS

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
  const { Context, ApplicationFailure }: typeof ActivitySdk = createRequire(manifest)('@temporalio/activity')
  const { Client }: typeof ClientSdk = createRequire(manifest)('@temporalio/client')
  const logger = installLogger(sdk)
  const connected = await connectWith((given) => sdk.NativeConnection.connect(given), options)
  const client = new Client(connected)
  const runCode = await bundleWorkflow(sdk, manifest, 'run-workflow.cjs')
  const segmentCode = await bundleWorkflow(sdk, manifest, 'segment-workflow.cjs')
  const build = readFileSync(join(__dirname, 'workflows.build'), 'utf8')

  const slot = await WorkerSlot.take(queue)
  await slot.endOrphans()
  const runner = new TaskRunner(slot, actions, concurrency)
  /** When a task of each segment last ended here. */
  const recentSegments = new Map<string, number>()
  let isStopping = false

  /** Temporal does not log a failure of this category. */
  const expectedFailure = (type: string, message: string): Error =>
    ApplicationFailure.create({ type, message, category: 'BENIGN' })

  async function withHeartbeat<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const context = Context.current()
    const timer = setInterval(() => context.heartbeat(), HEARTBEAT_MS)
    return work(context.cancellationSignal).finally(() => clearInterval(timer))
  }

  const tasks: TaskActivities = {
    async performTask(input) {
      const { taskQueue, workflowExecution } = Context.current().info
      if (input.build !== build) throw expectedFailure(REFUSED, 'is of another build of loop-sdk')
      if (isStopping && taskQueue === workerQueue(slot.name)) throw expectedFailure(REFUSED, 'is stopping')
      const result = await withHeartbeat((signal) => runner.run(input, signal))
      if (workflowExecution) recentSegments.set(workflowExecution.workflowId, Date.now())
      return result
    },
  }
  const watch: WatchActivities = {
    async watchSegment(id, itsBuild, heartbeatMs) {
      const terminate = (signal: AbortSignal): Promise<boolean> =>
        terminateIfAbandoned(client, id, heartbeatMs, signal).catch((error: unknown) => {
          if (signal.aborted) return false
          throw error
        })
      if (itsBuild === build || !(await withHeartbeat(terminate))) throw expectedFailure('InUse', 'it has a worker')
    },
    recoverSegment: (id) => withHeartbeat(() => recoverAbandoned(client, id)),
  }
  const progress: ProgressActivities = { saveProgress: async (entry) => entry }

  const create = (taskQueue: string, more: Partial<Sdk.WorkerOptions>): Promise<Sdk.Worker> =>
    sdk.Worker.create({
      ...connected,
      identity: slot.name,
      maxHeartbeatThrottleInterval: HEARTBEAT_MS,
      shutdownGraceTime: '20d',
      taskQueue,
      ...more,
    })
  const workflows = {
    maxCachedWorkflows: 100,
    stickyQueueScheduleToStartTimeout: STICKY_QUEUE_MS,
    // A workflow that computes for over 5 seconds, as in resuming a long journal, would crash each worker in turn.
    // The server's limit on a workflow task still holds. The SDK's types leave this option out.
    isolateExecutionTimeout: '40d',
  }
  const pollers = await Promise.all([
    create(queue, { ...workflows, workflowBundle: runCode }),
    create(watchQueue(queue), { activities: watch, shutdownGraceTime: 0, maxConcurrentActivityTaskPolls: 2 }),
    create(buildQueue(queue, build), { activities: tasks, maxConcurrentActivityTaskExecutions: concurrency }),
    create(workerQueue(slot.name), { activities: tasks, maxConcurrentActivityTaskExecutions: OWN_QUEUE_SLOTS }),
    create(buildQueue(queue, build), {
      ...workflows,
      workflowBundle: segmentCode,
      activities: progress,
      enableNonLocalActivities: false,
    }),
  ])
  const [runs, watches, sharedTasks, ownTasks, segments] = pollers
  const polling = new Map(pollers.map((poller) => [poller, poller.run()]))
  const sweep = setInterval(() => {
    slot.endOrphans().catch((error) => logger.warn(errorMessage(error)))
    for (const [id, at] of recentSegments) if (Date.now() - at > JOURNALING_MS) recentSegments.delete(id)
  }, SWEEP_MS)

  async function shutDown(poller: Sdk.Worker): Promise<void> {
    if (poller.getState() === 'RUNNING') poller.shutdown()
    await polling.get(poller)?.catch(() => {})
  }

  let requestStop = (): void => {}
  const stopRequest = new Promise<void>((resolve) => {
    requestStop = resolve
  })
  async function stopInOrder(): Promise<void> {
    await Promise.race([stopRequest, ...polling.values()]).catch(() => {})
    isStopping = true
    await Promise.all([shutDown(runs), shutDown(watches), shutDown(sharedTasks), runner.drain()])
    await shutDown(ownTasks)
    // This may be the last worker of its build, and no other build can turn its tasks' results into journal lines.
    await Promise.all([...recentSegments.keys()].map((id) => ping(client, id, Date.now() + JOURNALING_MS)))
    await shutDown(segments)
    clearInterval(sweep)
    await runner.close()
    await connected.connection.close()
    slot.release()
    await Promise.all(polling.values())
  }
  const stopped = stopInOrder()
  return {
    name: slot.name,
    stopped,
    stop(): Promise<void> {
      requestStop()
      return stopped
    },
  }
}

function installLogger(sdk: typeof Sdk): Sdk.Logger {
  const logger = new sdk.DefaultLogger('WARN', ({ message, meta }) => {
    // Some of our pollers have only activities or only workflows, and a run that fails is no fault of the worker's.
    if (/^No (workflows|activities) registered/.test(message) || message === 'Workflow failed') return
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
  return logger
}

/** `manifest` is the path of `@temporalio/worker`'s package.json. */
function bundleWorkflow(sdk: typeof Sdk, manifest: string, file: string): Promise<Sdk.WorkflowBundleWithSourceMap> {
  return sdk.bundleWorkflowCode({
    workflowsPath: join(__dirname, file),
    logger: new sdk.DefaultLogger('ERROR'),
    // Under `npx`, Temporal's packages are not beside ours.
    webpackConfigHook: (config) => ({
      ...config,
      resolve: { ...config.resolve, modules: ['node_modules', join(dirname(manifest), '../..')] },
    }),
  })
}
