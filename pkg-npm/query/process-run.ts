// One life of a query's claude process. It is a step of a run, so the budget, the journal and cancelling are the engine's.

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

export interface ProcessRun {
  steering: Steering
  model: string | undefined
  session: string
  signal: AbortSignal
  /** The conversation's latest, which says how the run ends. */
  lastResult(): ResultMessage | undefined
}

export class ProcessRuns {
  readonly secrets = new Secrets()
  readonly #name: string
  readonly #options: QueryOptions & { cwd: string }
  /** Every sitting is bound by the settings that the first one found. */
  readonly #settings = new Map<string, string | undefined>()
  #run: HistoryRun | undefined
  #count = 0
  /** Without a journal, nothing else remembers it. */
  #spent = 0
  /** Notes a prompt in the journal. */
  noteSaid: (text: string) => void = () => {}

  constructor(name: string, options: QueryOptions & { cwd: string }) {
    this.#name = name
    this.#options = options
    this.secrets.learnAll(options.env)
    for (const secret of Object.values(options.secrets ?? {})) this.secrets.add(secret)
  }

  async hold({ steering, model, session, signal, lastResult }: ProcessRun): Promise<RunLog> {
    const { cwd, maxCost, maxTurns, mcpServers } = this.#options
    const name = ++this.#count === 1 ? this.#name : `${this.#name}-${this.#count}`
    const drive: Driver = async (job, host): Promise<WorkerOutcome> => {
      const outcome = await runCliWorker(job, host, steering)
      return { ...outcome, text: this.secrets.mask(outcome.text) }
    }
    const loop = new Loop(this.#name).step(name, async (ctx) => {
      const { run } = Context.scope(ctx)
      ;[run.cwd, run.settings] = [cwd, this.#settings]
      this.noteSaid = (text) => run.journal?.append({ type: 'prompt', path: name, prompt: text })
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
    const store = this.#open(session)
    const budget = { usd: maxCost && Math.max(0, maxCost - this.#spent) }
    const log = await loop.run({ quiet: true, store, signal, budget, secrets: this.secrets })
    if (!store) this.#spent += log.usage.costUsd
    return log
  }

  #open(session: string): Store | undefined {
    const attempt = { loop: this.#name, vars: { session }, command: undefined }
    if (this.#count === 1 && !this.#options.standalone) {
      const begun = HistoryRun.begin(attempt, this.#options.cwd)
      this.#run = begun?.run
      return begun?.store
    }
    this.#run?.lock()
    return this.#run?.open(attempt, this.#run.read())
  }
}
