import type { Outcome, WorkerJob } from '../generated/engine.js'
import type { WorkerHost } from '../worker-host.js'

export async function runAgent(_job: WorkerJob, _host: WorkerHost): Promise<Outcome> {
  return { ending: 'failed', text: 'there is no agent driver in this build' }
}
