// Telling a process from a later one that got the same pid.

import { readFileSync } from 'node:fs'
import { hasCode, ifExists } from '../fs/files.js'

export interface ProcessId {
  pid: number
  /** When it started: on Linux in ticks since boot, and elsewhere in seconds since 1970. */
  started: number
}

/** `ps` gives whole seconds, and we note a process only just after it has started. */
const SLACK_SECONDS = 3

/** The fields of a process's `stat` file, from its state on. */
function linuxStat(pid: number): string[] | undefined {
  try {
    const stat = ifExists(() => readFileSync(`/proc/${pid}/stat`, 'utf8'))
    return stat?.slice(stat.lastIndexOf(')') + 2).split(' ')
  } catch (error) {
    if (hasCode(error, 'ESRCH')) return undefined
    throw error
  }
}

function linuxStart(pid: number): number | undefined {
  const fields = linuxStat(pid)
  return fields && fields[0] !== 'Z' ? Number(fields[19]) : undefined
}

/** Whether it has ended, and only waits for its parent to notice. */
export function isZombie(pid: number): boolean {
  if (process.platform === 'linux') return linuxStat(pid)?.[0] === 'Z'
  const { spawnSync } = process.getBuiltinModule('node:child_process')
  return /^\s*Z/.test(String(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)]).stdout))
}

/** For this process, or one that it has just started. */
export function identify(pid: number): ProcessId {
  if (process.platform === 'linux') return { pid, started: linuxStart(pid) ?? 0 }
  return { pid, started: Math.round(Date.now() / 1000 - (pid === process.pid ? process.uptime() : 0)) }
}

/** On Windows this goes by the pid alone. */
export function isRunning({ pid, started }: ProcessId): boolean {
  if (process.platform === 'linux') return linuxStart(pid) === started
  try {
    process.kill(pid, 0)
  } catch (error) {
    if (!hasCode(error, 'EPERM')) return false
  }
  if (process.platform === 'win32') return true
  const { spawnSync } = process.getBuiltinModule('node:child_process')
  // A local time can be read in two ways when the clocks go back, and `Date` does not know every zone that `ps` does.
  const env = { ...process.env, LC_ALL: 'C', TZ: 'UTC0' }
  const { stdout } = spawnSync('ps', ['-o', 'lstart=', '-p', String(pid)], { env })
  return Math.abs(Date.parse(`${String(stdout).trim()} UTC`) / 1000 - started) <= SLACK_SECONDS
}
