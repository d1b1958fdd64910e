// Runs a child process so that nothing it started outlives it.

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { PassThrough, type Readable, type Writable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { MAX_OUTPUT_BYTES } from '../generated/constants.js'
import type { Exit } from '../generated/engine.js'
import { atExit } from '../util/at-exit.js'
import { catchUp, LONGEST_TIMEOUT_MS } from '../util/timers.js'
import { family } from './family.js'
import { isZombie } from './identity.js'

/** How long a process has to heed a signal. */
const SIGNAL_GRACE_MS = 1000
const RECENT_MS = 100
const POLL_MS = 20
const STDERR_CHARS = 4000

export interface ProcessOptions {
  readonly cwd: string
  /** Added to this process's environment, less the token that would let a worker command the server. */
  readonly env: Record<string, string>
  readonly signal: AbortSignal
  readonly timeLimitMs: number
  /** The signal that asks this program to wind up. */
  readonly stopSignal: NodeJS.Signals
  readonly onStderr?: (text: string) => void
  /** One more descriptor for it to write to. */
  readonly extraOutput?: { readonly fd: number; readonly onText: (text: string) => void }
}

export interface Child {
  readonly pid: number
  /** In the environment of the child and of all that it starts. */
  readonly mark: string
  /** Writing to a child that has gone does nothing. */
  readonly stdin: Writable
  /** Bytes, cut anywhere. Read it to its end. */
  readonly stdout: AsyncIterable<Uint8Array>
  /** Resolves when the child, and all that it started, has gone. */
  readonly exit: Promise<Exit>
  /** Ends the child, unless it exits by itself within the delay. */
  stop(delayMs?: number): void
}

function signalAll(pids: number[], signal: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, signal)
    } catch {
      // It has gone already, or is another user's.
    }
  }
}

async function endAll(survivors: () => number[]): Promise<void> {
  let pids = survivors()
  signalAll(pids, 'SIGTERM')
  for (let waited = 0; pids.length > 0 && waited < 2 * SIGNAL_GRACE_MS; waited += POLL_MS) {
    if (waited >= SIGNAL_GRACE_MS) signalAll(pids, 'SIGKILL')
    await sleep(POLL_MS)
    pids = survivors()
  }
}

/** Ends what is left of a child of a process that died. Give `pid` only if it is known to be that child still. */
export function endOrphans(mark: string, pid: number | undefined): Promise<void> {
  const groups = new Set(pid === undefined ? [] : [pid])
  return endAll(() => family(mark, groups))
}

/** Rejects if the program cannot be started. */
export async function startProcess(command: string, args: string[], options: ProcessOptions): Promise<Child> {
  // Windows has no process groups to end a child by, and the tool rules cannot read its paths.
  if (process.platform === 'win32') throw new Error('workers and commands do not run on Windows. Use WSL')
  // The mark is a variable's name, so that a run within a run adds its own and keeps ours.
  const mark = `LOOP_SDK_PROCESS_${randomUUID().replaceAll('-', '')}`
  const env = { ...process.env, ...options.env, LOOP_SDK_TOKEN: undefined, [mark]: '1' }
  const { cwd, extraOutput } = options
  const stdio = Array.from({ length: (extraOutput?.fd ?? 2) + 1 }, (_, fd) =>
    fd <= 2 || fd === extraOutput?.fd ? 'pipe' : 'ignore',
  )
  const child = spawn(command, args, { cwd, env, stdio, detached: true }) as ChildProcessWithoutNullStreams
  const { pid } = child
  if (pid === undefined) throw (await once(child, 'error'))[0]

  const groups = new Set([pid])
  const started = performance.now()
  const survivors = (): number[] => family(mark, groups, performance.now() - started < RECENT_MS ? pid : undefined)
  // The second pass is for what was forked during the first.
  const release = atExit(() => {
    for (let pass = 0; pass < 2; pass++) signalAll(survivors(), 'SIGKILL')
  })

  let stderr = ''
  child.stdin.on('error', () => {})
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-STDERR_CHARS)
    options.onStderr?.(text)
  })
  if (extraOutput) (child.stdio[extraOutput.fd] as Readable).setEncoding('utf8').on('data', extraOutput.onText)

  const timers: NodeJS.Timeout[] = []
  let hasExited = false
  let isStopping = false
  let reason: Exit['stop'] = null
  function after(delayMs: number, action: () => void): void {
    if (!hasExited) timers.push(setTimeout(action, Math.min(delayMs, LONGEST_TIMEOUT_MS)))
  }
  function stop(why: Exit['stop']): void {
    if (isStopping || hasExited) return
    isStopping = true
    // Notes the descendants' groups while their parents can still vouch for them.
    survivors()
    // A child that has ended, though we have yet to hear of it, was not stopped.
    const hasEnded = isZombie(pid as number)
    if (child.kill(options.stopSignal) && !hasEnded) reason = why
    after(SIGNAL_GRACE_MS, () => child.kill('SIGKILL'))
  }
  const abort = (): void => stop('abort')
  options.signal.addEventListener('abort', abort)
  if (options.signal.aborted) abort()
  const dueAt = Date.now() + options.timeLimitMs
  after(options.timeLimitMs, async () => {
    await catchUp(dueAt)
    stop('timeLimit')
  })

  // Node discards the output of a child that exits while nothing reads it, so the reading starts here.
  const stdout = child.stdout.pipe(new PassThrough(), { end: false })
  const closed = new Promise((resolve) => child.once('close', resolve))
  async function exit(): Promise<Exit> {
    const [code, signal] = await once(child, 'exit')
    hasExited = true
    for (const timer of timers) clearTimeout(timer)
    options.signal.removeEventListener('abort', abort)
    await endAll(survivors)
    release()
    // Something beyond our reach may hold the pipes open. What the child left in them is read without pause.
    child.stdout
      .unpipe(stdout)
      .on('data', (bytes) => stdout.write(bytes))
      .resume()
    const abandon = (): void => {
      for (const pipe of child.stdio) pipe?.destroy()
    }
    // After a blocked event loop, timers fire before pipes are read. An immediate comes after the reading.
    const timer = setTimeout(() => setImmediate(abandon), SIGNAL_GRACE_MS)
    await closed
    clearTimeout(timer)
    stdout.end()
    return { code, signal, stderr, stop: reason }
  }

  return {
    pid,
    mark,
    stdin: child.stdin,
    stdout,
    exit: exit(),
    stop: (delayMs = 0) => after(delayMs, () => stop(null)),
  }
}

/** All that a child prints. If that is over the limit, the child is stopped and there is no result. */
export async function readOutput(child: Child): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = []
  let size = 0
  for await (const bytes of child.stdout) {
    size += bytes.length
    if (size > MAX_OUTPUT_BYTES) child.stop()
    else chunks.push(bytes)
  }
  return size > MAX_OUTPUT_BYTES ? undefined : Buffer.concat(chunks)
}
