// One JSON file per run, under `logDir`.

import { mkdirSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { randomName, replaceFile } from '../../js-shims/fs/files.js'
import type { RunStatus, StepStatus } from '../../js-shims/generated/engine.js'
import { Secrets } from '../../js-shims/secrets/secrets.js'
import { errorMessage, toJson } from '../../js-shims/util/values.js'
import type { Events } from './progress/plain.js'
import { printLine } from './progress/print-line.js'
import type { RunLog } from './run.js'

export interface StepRecord {
  name: string
  status: StepStatus | 'running'
  startedAt: string
  finishedAt?: string
  error?: string
}

export interface RunDoc {
  loop: string
  session: string
  startedAt: string
  finishedAt?: string
  status: RunStatus | 'running'
  steps: StepRecord[]
}

/** Up to this many steps, the file is rewritten for each. After that, at most once a second. */
const EAGER_STEPS = 100

/** @internal */
export function fileSafe(name: string): string {
  return String(name)
    .replaceAll(/[^\w-]+/g, '-')
    .slice(0, 60)
}

export class Logger {
  /** Null if there is no `logDir`. */
  readonly logFile: string | null
  readonly #path: string | undefined
  readonly #secrets = new Secrets()
  #document: RunDoc
  #timer: ReturnType<typeof setTimeout> | undefined

  constructor(logDir: string | null | undefined, loopName: string, sessionId: string) {
    const startedAt = new Date().toISOString()
    this.#document = { loop: loopName, session: sessionId, startedAt, status: 'running', steps: [] }
    this.logFile = logDir
      ? join(logDir, `${fileSafe(loopName)}-${startedAt.replaceAll(/[:.]/g, '-')}-${randomName()}.json`)
      : null
    this.#path = this.logFile ? resolve(this.logFile) : undefined
    if (logDir) mkdirSync(logDir, { recursive: true })
    this.#save()
  }

  stepStart(name: string): StepRecord {
    const step: StepRecord = { name, status: 'running', startedAt: new Date().toISOString() }
    this.#document.steps.push(step)
    this.#changed()
    return step
  }

  /** `step` is what `stepStart` gave, or a name. The default is the latest. */
  stepDone(step?: StepRecord | string): void {
    this.#end(step, { status: 'ok' })
  }

  stepError(step: StepRecord | string | undefined, error: unknown): void {
    this.#end(step, { status: 'error', error: this.#secrets.mask(errorMessage(error)) })
  }

  /** @internal */
  stepSkipped(step: StepRecord): void {
    this.#end(step, { status: 'skipped' })
  }

  /** With the run's own log, the file becomes that log, with each step's times. */
  finish(status: RunStatus = 'completed', log?: RunLog): void {
    const timed = this.#document.steps
    const steps = log?.steps.map((step, index) => ({ ...timed[index], ...step }) as StepRecord) ?? timed
    // Outputs can be large, or not JSON at all.
    const { outputs: _, ...summary } = log ?? { outputs: undefined }
    this.#document = { ...this.#document, finishedAt: new Date().toISOString(), ...summary, status, steps }
    this.#save()
  }

  /** Prints a line. */
  write(message: string, data?: unknown): void {
    printLine(this.#secrets.maskValue(message), this.#secrets.maskValue(data))
  }

  #end(step: StepRecord | string | undefined, ending: Pick<StepRecord, 'status' | 'error'>): void {
    const record =
      typeof step === 'object' ? step : this.#document.steps.findLast(({ name }) => name === (step ?? name))
    if (record) Object.assign(record, ending, { finishedAt: new Date().toISOString() })
    this.#changed()
  }

  #changed(): void {
    if (this.#document.steps.length <= EAGER_STEPS) this.#save()
    else this.#timer ??= setTimeout(() => this.#save(), 1000).unref()
  }

  /** A log that cannot be written is no reason to stop the run that it describes. */
  #save(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
    try {
      if (this.#path) replaceFile(this.#path, `${toJson(this.#document, 2)}\n`, { durable: false })
    } catch (error) {
      console.error(`cannot write ${this.logFile}: ${errorMessage(error)}`)
    }
  }
}

/** @internal Keeps a run's log file up to date. The result finishes it. */
export function logTo(logDir: string, run: { loop: string; session: string }, events: Events): (log: RunLog) => void {
  let logger: Logger | undefined
  const steps: StepRecord[] = []
  events.on('loop:start', () => {
    logger = new Logger(logDir, run.loop, run.session)
  })
  const record = ({ step, index }: { step: string; index: number }): StepRecord => {
    steps[index] ??= logger?.stepStart(step) as StepRecord
    return steps[index]
  }
  events.on('step:start', record)
  events.on('step:complete', (event) => logger?.stepDone(record(event)))
  events.on('step:error', (event) => logger?.stepError(record(event), event.error))
  events.on('step:skip', (event) => logger?.stepSkipped(record(event)))
  return (log) => logger?.finish(log.status, log)
}
