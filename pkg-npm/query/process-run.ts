// Runs each claude process of a query as one step of a loop run, so that the engine keeps the budget and the journal,
// and handles cancelling.

import type { WorkerOutcome } from '../../js-shims/generated/engine.js'
import { HistoryRun } from '../../js-shims/journal/history-store.js'
import type { Store } from '../../js-shims/journal/store.js'
import { Secrets } from '../../js-shims/secrets/secrets.js'
import { runCliWorker } from '../../js-shims/workers/cli-worker.js'
import type { Driver } from '../../js-shims/workers/job.js'
import type { Steering } from '../../js-shims/workers/steering.js'
import { Loop } from '../api/loop.js'
import { Context } from '../runtime/context.js'
import { runPrompt } from '../runtime/prompt.js'
import type { RunLog } from '../runtime/run.js'
import type { ResultMessage } from './messages.js'
import type { QueryOptions } from './options.js'

/** One claude process, from its start to its exit. */
export interface ProcessRun {
  steering: Steering
  model: string | undefined
  sessionId: string
  signal: AbortSignal
  /** The result of the latest turn. If it is an error when the process exits, the run fails. */
  lastResult(): ResultMessage | undefined
}

export class ProcessRunner {
  readonly secrets = new Secrets()
  readonly #name: string
  readonly #options: QueryOptions & { cwd: string }
  /** The project's settings files, read once. Editing one cannot change the rules of a later process. */
  readonly #settings = new Map<string, string | undefined>()
  /** All the processes share one run in `.loop/runs`. A standalone query has none. */
  #run: HistoryRun | undefined
  #count = 0
  /** The dollars that earlier processes spent, if there is no journal for the engine to read them from. */
  #spent = 0
  /** Records a message of the caller's under the step that is running. */
  journalPrompt: (text: string) => void = () => {}

  constructor(name: string, options: QueryOptions & { cwd: string }) {
    this.#name = name
    this.#options = options
    this.secrets.learnAll(options.env)
    for (const secret of Object.values(options.secrets ?? {})) this.secrets.add(secret)
  }

  async run({ steering, model, sessionId, signal, lastResult }: ProcessRun): Promise<RunLog> {
    const { cwd, maxCost, maxTurns, mcpServers } = this.#options
    const name = ++this.#count === 1 ? this.#name : `${this.#name}-${this.#count}`
    const drive: Driver = async (job, host): Promise<WorkerOutcome> => {
      const outcome = await runCliWorker(job, host, steering)
      return { ...outcome, text: this.secrets.mask(outcome.text) }
    }
    const loop = new Loop(this.#name).step(name, async (ctx) => {
      const { run } = Context.scope(ctx)
      ;[run.cwd, run.settings] = [cwd, this.#settings]
      this.journalPrompt = (text) => run.journal?.append({ type: 'prompt', path: name, prompt: text })
      const request = {
        worker: 'claude',
        prompt: '',
        cwd,
        model,
        maxTurns,
        mcpServers,
        timeout: Number.MAX_VALUE,
      } as const
      ctx.set(name, await runPrompt(ctx, request, drive))
      const last = lastResult()
      if (last?.is_error) throw new Error(last.result)
    })
    const store = await this.#openJournal(sessionId)
    const budget = { usd: maxCost && Math.max(0, maxCost - this.#spent) }
    const log = await loop.run({ quiet: true, store, signal, budget, secrets: this.secrets })
    if (!store) this.#spent += log.usage.costUsd
    return log
  }

  /** The first process begins the run, and each later one resumes it. */
  async #openJournal(session: string): Promise<Store | undefined> {
    const attempt = { loop: this.#name, vars: { session }, command: undefined }
    if (this.#count === 1 && !this.#options.standalone) {
      const begun = await HistoryRun.begin(attempt, this.#options.cwd)
      this.#run = begun?.run
      return begun?.store
    }
    await this.#run?.lock()
    return this.#run?.open(attempt, this.#run.read())
  }
}
