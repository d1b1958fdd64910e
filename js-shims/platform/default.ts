// The platform of a run on this machine. The browser build has `default.web.ts` in its place.

import { existsSync } from 'node:fs'
import { readLoopText } from '../fs/loop-text.js'
import { Scratch } from '../fs/scratch.js'
import { resolveWorkdir } from '../fs/workdir.js'
import type { Job } from '../generated/engine.js'
import type { UserCode } from '../run/host.js'
import type { JobOf, Platform } from '../run/platform.js'
import type { Scope } from '../run/scope.js'
import { deadline, sleep } from '../util/timers.js'

/** The code that does each kind of job. Most is loaded on first use, so that a run starts quickly. */
const SHIMS: { [Kind in Job['kind']]: (scope: Scope, job: JobOf<Kind>, code: UserCode) => unknown } = {
  worker: async (scope, job, code) => (await import('../workers/job.js')).work(scope, job, code.drive),
  shell: async (scope, job) => (await import('./shell.js')).runShell(scope, job),
  browser: async (scope, job) => (await import('../browser/job.js')).browse(scope, job),
  send: async (scope, job) => (await import('./send.js')).send(job, scope.signal),
  git: async (scope, job) => (await import('../git/job.js')).performGit(scope.run, job),
  action: (scope, job, code) => code.action?.(scope, job.action, JSON.parse(job.step)),
  readLoop: (_, job) => readLoopText(job.file),
}

export const defaultPlatform: Platform = {
  perform: (scope, job, code) => SHIMS[job.kind](scope, job as never, code),
  sleep: ({ signal }, ms) => sleep(ms, signal),
  deadline: ({ signal }, ms) => deadline(ms, signal),
  cwd: () => process.cwd(),
  resolveWorkdir,
  hasDirectory: existsSync,
  scratch: () => new Scratch(),
}
