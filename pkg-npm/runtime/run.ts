// Running a loop: setting up its scope and its store, and calling the scheduler.

import type { Session } from '../../js-shims/browser/session.js'
import type { Budget, BuiltStep, Ended, LoopReport, LoopSource } from '../../js-shims/generated/engine.js'
import { attach } from '../../js-shims/journal/attach.js'
import { openCheckpoint } from '../../js-shims/journal/checkpoint-store.js'
import type { Store } from '../../js-shims/journal/store.js'
import type { Mocks } from '../../js-shims/mock/answers.js'
import { rootScope } from '../../js-shims/platform/root-scope.js'
import { schedule, type UserCode } from '../../js-shims/run/host.js'
import type { Overlay } from '../../js-shims/run/overlay.js'
import type { Platform } from '../../js-shims/run/platform.js'
import type { Scope, Vars } from '../../js-shims/run/scope.js'
import type { Secrets } from '../../js-shims/secrets/secrets.js'
import { Emitter } from '../../js-shims/util/emitter.js'
import type { ActionRegistry, Plugin, StepFn } from '../api/loop.js'
import type { LoopFileStep } from '../language/files.js'
import { Context } from './context.js'
import { compensateAll, type EffectCompensation } from './effects.js'
import type { LoopEvents } from './events.js'
import { logTo } from './logger.js'
import { printPlain } from './progress/plain.js'
import { logHead, maskReport, type RunLog } from './run-log.js'

export type { RunLog }

export interface RunOptions {
  session?: Session | null
  vars?: Vars
  /** The first and last step to run, counted from 1. */
  startAt?: number | null
  stopAt?: number | null
  signal?: AbortSignal | null
  /** Told when a step fails the run. */
  onError?: Handler | null
  /** The most that the run may spend. A file's own budget holds as well. */
  budget?: Budget
  /** Print nothing. Listeners still hear everything. */
  quiet?: boolean
  /** A directory that gets one JSON file per run. */
  logDir?: string | null
  /** Where to save the run, so that it can be resumed. */
  checkpointFile?: string | null
  /** The checkpoint to go on from. If it is missing, the run starts afresh. */
  resumeFrom?: string | null
  keepCheckpointOnSuccess?: boolean
  /** Undo the run's effects, last first, if it fails. */
  compensateOnError?: boolean
  /**
   * End the run as the CLI does: fail it if every item of an `each` failed, and otherwise commit its worktrees and
   * carry out the file's `onSuccess`.
   */
  applyOnSuccess?: boolean
  /** Answer steps from these, and run nothing that costs money or acts on the world. */
  mocks?: Mocks
  /** As `mocks`, but a step that has none gives a placeholder, and each prompt and command is logged. */
  dryRun?: boolean
  /** A new test file to write the run to, so that it can be replayed for free. */
  record?: string
  /** @internal In place of a checkpoint. */
  store?: Store
  /** @internal In place of this machine. */
  platform?: Platform
  /** @internal */
  overlay?: Overlay
  /** @internal It learns the run's secrets, for a caller that shows more than the run does. */
  secrets?: Secrets
}

type Handler = (error: Error, ctx: Context, stepName: string) => unknown

/** What a `Loop` has been given. The engine knows its functions by their index. */
export interface LoopParts {
  readonly name: string
  readonly emitter: Emitter<LoopEvents>
  readonly steps: BuiltStep[]
  readonly functions: StepFn[]
  readonly handlers: Handler[]
  readonly plugins: Plugin[]
  /** By the effect's name, for effects that ran before a resume. */
  readonly compensations: Map<string, EffectCompensation<never>>
  defaults: Vars
  suspends?: true
  notifier?: Emitter<LoopEvents>
  file?: { source: LoopSource; actions: ActionRegistry }
}

/** The index of a run's own `onError`, which is not among the loop's handlers. */
const RUN_HANDLER = 2 ** 32 - 1

export async function runLoop(
  parts: LoopParts,
  options: RunOptions,
  onScope?: (scope: Scope) => void,
): Promise<RunLog> {
  if (options.mocks === undefined && !options.dryRun && options.record === undefined)
    return start(parts, options, onScope)
  return (await import('./intercepted-run.js')).runIntercepted(parts, options, (changed, interceptor) =>
    start(parts, changed, (scope) => {
      scope.run.interceptor = interceptor
      onScope?.(scope)
    }),
  )
}

async function start(parts: LoopParts, options: RunOptions, onScope?: (scope: Scope) => void): Promise<RunLog> {
  const { session, vars = {}, signal, platform, secrets } = options
  const head = logHead(parts.name, session?.id)
  const observer = new Emitter<LoopEvents>()
  const scope = rootScope({ session, vars, signal, emitter: parts.emitter, observer, platform, secrets })
  for (const [name, limit] of Object.entries(options.budget ?? {})) {
    if (!['usd', 'tokens', 'calls'].includes(name) || (limit !== undefined && !(limit >= 0))) {
      throw new TypeError(`budget takes the numbers usd, tokens and calls, not ${name}: ${limit}`)
    }
  }
  const opening = options.store ? undefined : checkpointOf(head, options)
  const store = opening ? await opening : options.store
  const cannotSuspend = (): Error =>
    new Error(`loop "${parts.name}" waits for a delivery, which requires checkpointFile`)
  let log: RunLog | undefined
  scope.guard()
  scope.run.overlay = options.overlay ?? {}
  onScope?.(scope)
  if (!scope.run.interceptor?.isMock) scope.run.notifier = parts.notifier
  try {
    if (parts.suspends && !store) throw cannotSuspend()
    if (!options.quiet) printPlain(observer)
    const finishLog = options.logDir ? logTo(options.logDir, head, observer) : undefined
    if (store) await attach(scope, store)

    const end = async (_: Scope, ended: Ended): Promise<void> => {
      if (ended.status === 'suspended' && !store) throw cannotSuspend()
      if (ended.haveStepsFailed && options.compensateOnError) await compensateAll(scope, parts.compensations)
      if (!store?.history.planOnly) scope.run.effectsAndWaits.collect()
      if (ended.status === 'suspended' || ended.status === 'completed') scope.run.effectsAndWaits.withdrawUnasked()
      if (!store?.history.planOnly) scope.run.scratch.removeIfEmpty()
      store?.end(scope, ended)
    }
    const { summary, error } = await callScheduler(parts, scope, { ...options, store }, head.session, end)

    const { effectsAndWaits, scratch } = scope.run
    const waitingFor = effectsAndWaits.pending().map(([key]) => key)
    const [worktree, ...others] = scope.run.worktrees
      .entries()
      .flatMap(([lane, tree]) => (!lane || !tree.outcome || tree.outcome === 'kept' ? tree : []))
    log = {
      ...head,
      finishedAt: new Date().toISOString(),
      ...(store?.history.resumedFrom && { resumedFrom: store.history.resumedFrom }),
      ...maskReport(summary, scope.run.secrets),
      ...(summary.status === 'suspended' && { waitingFor }),
      ...(worktree && { worktree }),
      ...(others.length > 0 && { otherWorktrees: others }),
      ...(scratch.path && { scratchDir: scratch.path }),
    }
    finishLog?.(log)
    if (summary.error === cannotSuspend().message) throw error
    return log
  } catch (error) {
    // If the engine is gone, nothing else will stop the workers that it started.
    scope.abort()
    throw scope.run.secrets.maskValue(error)
  } finally {
    scope.release()
    store?.close(log)
  }
}

export async function runInside(parts: LoopParts, ctx: Context): Promise<void> {
  const scope = Context.scope(ctx)
  const hasDefaults = parts.file || Object.keys(parts.defaults).length > 0
  const { summary, error } = await callScheduler(parts, hasDefaults ? scope.fork() : scope, {})
  if (summary.status !== 'completed') throw error
}

function checkpointOf(head: { loop: string; session: string }, options: RunOptions): Promise<Store> | undefined {
  const [resumeFrom, keep] = [options.resumeFrom || undefined, options.keepCheckpointOnSuccess === true]
  const file = options.checkpointFile || resumeFrom
  return file ? openCheckpoint({ ...head, vars: options.vars ?? {}, file, resumeFrom, keep }) : undefined
}

function callScheduler(
  parts: LoopParts,
  scope: Scope,
  { startAt, stopAt, onError, store, budget, dryRun, overlay, applyOnSuccess }: RunOptions,
  session?: string,
  end?: UserCode['end'],
): Promise<LoopReport> {
  for (const [name, value] of Object.entries(parts.defaults)) {
    if (scope.bound(name) == null) scope.bindDefault(name, value)
  }
  const request = {
    name: parts.name,
    file: parts.file?.source,
    steps: parts.steps,
    plugins: parts.plugins.map((plugin) => String(plugin.name)),
    session,
    startAt: startAt ?? undefined,
    stopAt: stopAt ?? undefined,
    onError: onError ? RUN_HANDLER : undefined,
    history: store?.history,
    checkpoint: store?.checkpoint,
    budget,
    dryRun,
    overlay,
    applyOnSuccess,
  }
  const code = { ...userCode(parts, onError), end }
  return schedule(scope, code, (engine, host, caller) => engine.runLoop(host, scope, caller, request))
}

function userCode(
  { emitter, functions, handlers, plugins, file }: LoopParts,
  onRunError: RunOptions['onError'],
): UserCode {
  let failing: { name: string; index: number } | undefined
  return {
    emitter,
    function: (scope, index) => functions[index]?.(Context.of(scope)),
    action: (scope, name, step) => file?.actions[name]?.(Context.of(scope), step as LoopFileStep),
    handler: (scope, index, error, step) =>
      (index === RUN_HANDLER ? onRunError : handlers[index])?.(error, Context.of(scope), step),
    plugin: (scope, index, error, step) => {
      if (failing?.index !== step.index) failing = step
      return plugins[index]?.hooks?.onStepError?.(error, failing, Context.of(scope))
    },
  }
}
