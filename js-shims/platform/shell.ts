// Running a `shell` step's command.

import { isUtf8 } from 'node:buffer'
import { statSync, writeFileSync } from 'node:fs'
import { constants } from 'node:os'
import { delimiter, isAbsolute, join } from 'node:path'
import { hasCode } from '../fs/files.js'
import { existingDirectory, withPrivateDirectory } from '../fs/private-files.js'
import { MAX_OUTPUT_BYTES } from '../generated/constants.js'
import type { ScriptLaunch, ShellJob, ShellOutcome } from '../generated/engine.js'
import { identify } from '../process/identity.js'
import { type ProcessOptions, readOutput, startProcess } from '../process/process.js'
import { refuseInSandbox } from '../run/overlay.js'
import type { Scope } from '../run/scope.js'

const REPORT_CHARS = 8000

export async function runShell(scope: Scope, job: ShellJob): Promise<ShellOutcome> {
  const { run } = scope
  refuseInSandbox(run.overlay, 'shell')
  const cwd = existingDirectory(run.cwd, job.worktree ?? job.workdir ?? '.')
  const launch = choose(job)
  const { file } = launch
  if (file === null) return runProgram(scope, job, launch, cwd)
  return withPrivateDirectory((directory) => {
    const script = join(directory, 'script')
    writeFileSync(script, file)
    return runProgram(scope, job, { ...launch, args: [...launch.args, script] }, cwd, directory)
  })
}

/** The default shell is looked for on our own PATH, so that a step's `env` cannot change how its script is read. */
function choose({ launch, fallback }: ShellJob): ScriptLaunch {
  if (!fallback) return launch
  const program = onPath(launch.program)
  return program ? { ...launch, program } : fallback
}

function onPath(name: string): string | undefined {
  for (const directory of (process.env.PATH ?? '').split(delimiter).filter(isAbsolute)) {
    const program = join(directory, name)
    try {
      const found = statSync(program, { throwIfNoEntry: false })
      if (found?.isFile() && found.mode & 0o111) return program
    } catch {
      // A shell, too, passes over a directory that it cannot search.
    }
  }
  return undefined
}

/** `directory` holds the script. */
async function runProgram(
  { run, path, signal }: Scope,
  job: ShellJob,
  { program, args, reportFd }: ScriptLaunch,
  cwd: string,
  directory?: string,
): Promise<ShellOutcome> {
  let report = ''
  const onText = (text: string): void => {
    report = (report + text).slice(0, REPORT_CHARS)
  }
  const options: ProcessOptions = {
    cwd,
    env: job.env,
    signal,
    timeLimitMs: Number.POSITIVE_INFINITY,
    stopSignal: 'SIGTERM',
    extraOutput: reportFd === null ? undefined : { fd: reportFd, onText },
  }
  const child = await startProcess(program, args, options).catch((error: unknown) => {
    if (hasCode(error, 'ENOENT')) throw new Error(`the command's interpreter, ${program}, was not found`)
    if (hasCode(error, 'EACCES')) throw new Error(`the command's interpreter, ${program}, is not executable`)
    throw hasCode(error, 'E2BIG')
      ? new Error('the command and its values are too large. Pass a large value as "stdin" instead')
      : error
  })
  try {
    run.jobLog?.append({ type: 'child', path, process: identify(child.pid), mark: child.mark, directory })
    child.stdin.end(job.stdin ?? undefined)
    const stdout = await readOutput(child)
    if (stdout === undefined) throw new Error(`the command's output is over the limit of ${MAX_OUTPUT_BYTES >> 20} MiB`)
    const { code, signal: ended, stderr, stop } = await child.exit
    const exitCode = code ?? 128 + (constants.signals[ended as NodeJS.Signals] ?? 0)
    const isLossy = !isUtf8(stdout) || stderr.includes('\uFFFD')
    return { exitCode, stdout: stdout.toString(), stderr, report, wasStopped: stop !== null, isLossy }
  } finally {
    child.stop()
    await child.exit
  }
}
