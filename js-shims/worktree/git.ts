// Running git and gh. It is synchronous, as `ensureWorktree` must be, which also keeps one run's git calls in order.

import { hasCode } from '../files.js'

const TIME_LIMIT_MS = 10 * 60_000
const RACE_TRIES = 10

/** Set when we are started by a git hook, and would point every call at that repo. */
const INHERITED = ['GIT_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE', 'GIT_COMMON_DIR', 'GIT_PREFIX']

/** A checkout. With `gitDir`, git does not read its `.git` file, which a worker could have rewritten. */
export interface Checkout {
  path: string
  gitDir?: string
}

export class CommandError extends Error {}

export function command(program: string, args: string[], cwd: string, input?: string): string {
  const { spawnSync } = process.getBuiltinModule('node:child_process')
  const env: NodeJS.ProcessEnv = { ...process.env, GIT_TERMINAL_PROMPT: '0', GH_PROMPT_DISABLED: '1' }
  for (const name of INHERITED) delete env[name]
  const options = { cwd, env, input, timeout: TIME_LIMIT_MS, maxBuffer: Number.POSITIVE_INFINITY }
  const { status, stdout, stderr, error } = spawnSync(program, args, { ...options, encoding: 'utf8' })
  if (status === 0) return stdout.replace(/\n$/, '')
  if (hasCode(error, 'ENOENT')) throw new Error(`${program} was not found on PATH, or ${cwd} is gone`)
  throw new CommandError(
    `${stderr}${stdout}`.trim().slice(-1000) || error?.message || `${program} exited with ${status}`,
  )
}

/** Hooks are off: a worker can edit those that live in the tree, and we would then run its code unconfined. */
export function git({ path, gitDir }: Checkout, args: string[], input?: string): string {
  const place = gitDir ? [`--git-dir=${gitDir}`, `--work-tree=${path}`] : []
  return command(
    'git',
    ['-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false', ...place, ...args],
    path,
    input,
  )
}

/** For a question: undefined if git says no. */
export function ask(checkout: Checkout, args: string[]): string | undefined {
  try {
    return git(checkout, args)
  } catch (error) {
    if (error instanceof CommandError) return undefined
    throw error
  }
}

/** git fails, and does not wait, when another process is changing the same repo. */
export function despiteRaces<T>(change: () => T): T {
  for (let tries = 1; ; tries++) {
    try {
      return change()
    } catch (error) {
      if (!(error instanceof CommandError) || tries === RACE_TRIES) throw error
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Math.random() * 30 * tries)
    }
  }
}

/** Flags that let git commit on a machine where nobody has told it who they are. */
export function identity(checkout: Checkout): string[] {
  return ask(checkout, ['var', 'GIT_COMMITTER_IDENT'])
    ? []
    : ['-c', 'user.name=loop-sdk', '-c', 'user.email=loop-sdk@localhost']
}

export function remoteOf(repo: string): string {
  const remotes = git({ path: repo }, ['remote']).split('\n').filter(Boolean)
  const remote = remotes.length === 1 ? remotes[0] : remotes.find((name) => name === 'origin')
  if (!remote) throw new Error(`"onSuccess: pr" needs a remote named origin, and ${repo} has none`)
  return remote
}

/** git blocks the event loop, so a signal that came meanwhile has not been heard yet. */
export async function letSignalsThrough(): Promise<void> {
  for (let turn = 0; turn < 2; turn++) await new Promise(setImmediate)
}
