// Running git and gh. An operation is a generator that yields commands, so one piece of code serves both a run, which
// must not block, and the three synchronous functions of the API.

import { hasCode } from '../fs/files.js'

const TIME_LIMIT_MS = 10 * 60_000
const RACE_TRIES = 10

/** Set when we are started by a git hook, and would point every call at that repo. */
const INHERITED = ['GIT_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE', 'GIT_COMMON_DIR', 'GIT_PREFIX']

/** A checkout. With `gitDir`, git does not read its `.git` file, which a worker could have rewritten. */
export interface Checkout {
  path: string
  gitDir?: string
}

interface Command {
  program: string
  args: string[]
  cwd: string
  input?: string
}

interface Exit {
  status: number | null
  stdout: string
  stderr: string
  error?: Error | null
}

/** Something slow, in both its forms. */
interface Wait<T = unknown> {
  blocking(): T
  async(): Promise<T>
}

/** Run it with `runAsync` or `runBlocking`. */
export type Operation<T = void> = Generator<Wait, T, unknown>

export class CommandError extends Error {}

export async function runAsync<T>(operation: Operation<T>): Promise<T> {
  let next = operation.next()
  while (!next.done) {
    next = await next.value.async().then(
      (value) => operation.next(value),
      (error) => operation.throw(error),
    )
  }
  return next.value
}

export function runBlocking<T>(operation: Operation<T>): T {
  let next = operation.next()
  while (!next.done) {
    let value: unknown
    try {
      value = next.value.blocking()
    } catch (error) {
      next = operation.throw(error)
      continue
    }
    next = operation.next(value)
  }
  return next.value
}

export function* wait<T>(forms: Wait<T>): Operation<T> {
  return (yield forms) as T
}

export function pause(ms: number): Operation<unknown> {
  return wait<unknown>({
    blocking: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms),
    async: () => new Promise((resolve) => setTimeout(resolve, ms)),
  })
}

function spawn({ program, args, cwd, input }: Command): Operation<Exit> {
  const { execFile, spawnSync } = process.getBuiltinModule('node:child_process')
  const env: NodeJS.ProcessEnv = { ...process.env, GIT_TERMINAL_PROMPT: '0', GH_PROMPT_DISABLED: '1' }
  for (const name of INHERITED) delete env[name]
  const options = { cwd, env, timeout: TIME_LIMIT_MS, maxBuffer: Number.POSITIVE_INFINITY, encoding: 'utf8' } as const
  return wait<Exit>({
    blocking: () => spawnSync(program, args, { ...options, input }),
    async: () =>
      new Promise((resolve) => {
        const child = execFile(program, args, options, (error, stdout, stderr) => {
          const status = child.exitCode
          resolve({ status, stdout, stderr, error: status === null || status < 0 ? error : null })
        })
        child.stdin?.on('error', () => {}).end(input)
      }),
  })
}

/** Gives what the program printed, without its last newline. */
export function* command(program: string, args: string[], cwd: string, input?: string): Operation<string> {
  const { status, stdout, stderr, error } = yield* spawn({ program, args, cwd, input })
  if (status === 0) return stdout.replace(/\n$/, '')
  if (hasCode(error, 'ENOENT')) throw new Error(`${program} was not found on PATH, or ${cwd} is gone`)
  // This is no answer from the program, so `ask` must not take it for a no.
  if (status === null) throw new Error(`${program} was stopped before it had finished`, { cause: error })
  throw new CommandError(
    `${stderr}${stdout}`.trim().slice(-1000) || error?.message || `${program} exited with ${status}`,
  )
}

/** Hooks are off: a worker can edit those that live in the tree, and we would then run its code unconfined. */
export function git({ path, gitDir }: Checkout, args: string[], input?: string): Operation<string> {
  const place = gitDir ? [`--git-dir=${gitDir}`, `--work-tree=${path}`] : []
  const safe = ['-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false']
  return command('git', [...safe, ...place, ...args], path, input)
}

/** For a question: undefined if git says no. */
export function* ask(checkout: Checkout, args: string[]): Operation<string | undefined> {
  try {
    return yield* git(checkout, args)
  } catch (error) {
    if (error instanceof CommandError) return undefined
    throw error
  }
}

/** As `git`, but tried again: git fails, and does not wait, when another process is changing the same repo. */
export function* gitWithRetries(checkout: Checkout, args: string[]): Operation<string> {
  for (let tries = 1; ; tries++) {
    try {
      return yield* git(checkout, args)
    } catch (error) {
      if (!(error instanceof CommandError) || tries === RACE_TRIES) throw error
      yield* pause(Math.random() * 30 * tries)
    }
  }
}

export function currentBranch(checkout: Checkout): Operation<string | undefined> {
  return ask(checkout, ['symbolic-ref', '--quiet', '--short', 'HEAD'])
}

/** The commit that a branch is at, if there is such a branch. */
export function headOf(repo: string, branch: string): Operation<string | undefined> {
  return ask({ path: repo }, ['rev-parse', '--verify', `refs/heads/${branch}`])
}
