// What jobs teach a run about its secrets, and what in a job is for other people's eyes.

import type { Job, ShellOutcome } from '../generated/engine.js'
import type { Secrets } from './secrets.js'

/** Does a job with whatever it sends to people masked. */
export function performMasked(secrets: Secrets, job: Job, perform: (job: Job) => unknown): unknown {
  if (job.kind === 'send') return perform({ ...job, ...secrets.maskValue({ title: job.title, text: job.text }) })
  if (job.kind === 'git' && job.op === 'commit') return perform({ ...job, message: secrets.maskValue(job.message) })
  if (job.kind === 'git' && job.op === 'openPullRequest')
    return perform({ ...job, ...secrets.maskValue({ title: job.title, body: job.body }) })
  if (job.kind !== 'shell') return perform(job)
  // An earlier step may have set a variable.
  secrets.learnAll(globalThis.process?.env).learnAll(job.env)
  return (perform(job) as Promise<ShellOutcome>).then((outcome) => {
    for (const printed of [outcome.stdout, outcome.stderr]) secrets.learnText(printed)
    return outcome
  })
}
