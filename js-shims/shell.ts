// Running a `shell` step's command.

import { isUtf8 } from 'node:buffer'
import { constants } from 'node:os'
import { hasCode } from './files.js'
import { MAX_OUTPUT_BYTES } from './generated/constants.js'
import type { ShellJob, ShellOutcome } from './generated/engine.js'
import { refuseInSandbox } from './overlay.js'
import { readOutput, startProcess } from './process.js'
import { identify } from './process-id.js'
import type { Scope } from './scope.js'
import { existingDirectory } from './worker-files.js'

export async function runShell(scope: Scope, job: ShellJob): Promise<ShellOutcome> {
  const { run, path, signal } = scope
  refuseInSandbox(run.overlay, 'shell')
  const named = job.workdir ?? '.'
  const workdir =
    job.worktree === null ? named : await (await import('./worktree/enter.js')).enterForStep(scope, named, job.worktree)
  const cwd = existingDirectory(run.cwd, workdir)
  run.journal?.append({ type: 'prompt', path, prompt: job.shown })
  const options = { cwd, env: job.env, signal, timeLimitMs: Number.POSITIVE_INFINITY, stopSignal: 'SIGTERM' } as const
  const child = await startProcess('/bin/sh', ['-c', job.script], options).catch((error: unknown) => {
    throw hasCode(error, 'E2BIG')
      ? new Error('the command and its values are too large. Pass a large value as "stdin" instead')
      : error
  })
  try {
    run.journal?.append({ type: 'child', path, process: identify(child.pid), mark: child.mark })
    child.stdin.end(job.stdin ?? undefined)
    const stdout = await readOutput(child)
    if (stdout === undefined) throw new Error(`the command's output is over the limit of ${MAX_OUTPUT_BYTES >> 20} MiB`)
    const { code, signal: ended, stderr, stop } = await child.exit
    const exitCode = code ?? 128 + (constants.signals[ended as NodeJS.Signals] ?? 0)
    const isLossy = !isUtf8(stdout) || stderr.includes('\uFFFD')
    return { exitCode, stdout: stdout.toString(), stderr, wasStopped: stop !== null, isLossy }
  } finally {
    child.stop()
    await child.exit
  }
}
