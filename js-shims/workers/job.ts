// Handing a job to its worker's driver.

import { withPage } from '../browser/page.js'
import { NO_USAGE } from '../engine/usage.js'
import { resolveWorkdir } from '../fs/workdir.js'
import { WORKERS } from '../generated/constants.js'
import type { WorkerJob, WorkerOutcome } from '../generated/engine.js'
import { identify } from '../process/identity.js'
import { refuseInSandbox } from '../run/overlay.js'
import type { Scope } from '../run/scope.js'
import { errorMessage } from '../util/values.js'
import type { WorkerHost } from './host.js'
import { projectsOf } from './settings.js'

export type Driver = (job: WorkerJob, host: WorkerHost) => Promise<WorkerOutcome>

async function driverOf({ worker }: WorkerJob): Promise<Driver> {
  return WORKERS[worker].program
    ? (await import('./cli-worker.js')).runCliWorker
    : (await import('./agent/run.js')).runAgent
}

async function withFiles(driver: Driver, job: WorkerJob, host: WorkerHost): Promise<WorkerOutcome> {
  // A value's `@` also stops claude from attaching what a slash command's own text mentions.
  const isCommandAtRisk = !job.authoredMentions && job.prompt.startsWith('/')
  if (!job.mentions?.length && !isCommandAtRisk) return driver(job, host)
  const { attachFiles } = await import('./mentions.js')
  return attachFiles(job, host).then(
    (whole) => driver(whole, host),
    (error): WorkerOutcome => ({ ending: 'failed', text: errorMessage(error) }),
  )
}

export async function work(scope: Scope, job: WorkerJob, own: Driver | undefined): Promise<WorkerOutcome> {
  const { run, path, session, signal } = scope
  const { sandbox = false, sessionID = null } = run.overlay
  // On Temporal, a newer version may have made the job.
  if (!Object.hasOwn(WORKERS, job.worker)) throw new Error(`this version of loop-sdk has no worker "${job.worker}"`)
  if (!WORKERS[job.worker].hasSandbox) refuseInSandbox(run.overlay, job.worker)
  run.secrets.learnAll(process.env)
  const driver = own ?? (await driverOf(job))
  const workdir = job.worktree ?? job.workdir
  const usesPage = job.screenshot || (job.browser && session?.prepareMcp !== undefined)

  const drive = async (): Promise<WorkerOutcome> => {
    if (job.browser) await session?.prepareMcp?.()
    let started = false
    const host: WorkerHost = {
      signal,
      cwd: run.cwd,
      origin: resolveWorkdir(run.cwd, job.workdir ?? '.'),
      runContext: {
        sandbox,
        conversationId: sessionID,
        isConcurrent: run.workers > 0,
        projects: projectsOf(run, job.workdir),
      },
      secrets: run.secrets,
      scratch: () => run.scratch.use(),
      browserUrl: (job.browser && session?.mcpUrl) || null,
      screenshot: async () => (await session?.screenshot()) ?? new Uint8Array(),
      started: ({ pid, mark }, directory) => {
        started = true
        run.jobLog?.append({ type: 'child', path, process: identify(pid), mark, directory })
      },
      report: async (activity) => run.notify('agent', { ...activity, path }),
    }
    run.workers++
    const outcome = await withFiles(driver, { ...job, workdir }, host).finally(() => run.workers--)
    // A worker that has no usage is charged its share, which one that never started must not be.
    return { ...outcome, usage: outcome.usage ?? (started ? undefined : NO_USAGE) }
  }
  return usesPage ? withPage(scope, drive) : drive()
}
