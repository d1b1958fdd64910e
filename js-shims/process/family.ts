// Finds all that a child has started, including processes that left its group or lost their parent.

import { spawnSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'

interface Entry {
  readonly pid: number
  readonly parent: number
  readonly group: number
  readonly isMarked: boolean
}

const FEW_PIDS = 16

function readProc(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1')
  } catch {
    // The process has gone, or is another user's.
    return ''
  }
}

/** Linux hands out pids in order. If it has handed out only a few since `first`, no others can be its descendants. */
function candidates(first: number | undefined): string[] {
  const since = first === undefined ? -1 : Number(readProc('', 'loadavg').split(' ')[4]) - first
  if (first === undefined || !(since >= 0 && since < FEW_PIDS)) return readdirSync('/proc')
  return Array.from({ length: since + 1 }, (_, index) => String(first + index))
}

function fromProc(mark: string, first: number | undefined): Entry[] {
  return candidates(first).flatMap((pid) => {
    const stat = /^\d+$/.test(pid) ? readProc(pid, 'stat') : ''
    const [state, parent, group] = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
    if (!state || state === 'Z' || group === '0') return []
    const isMarked = readProc(pid, 'environ').includes(mark)
    return { pid: Number(pid), parent: Number(parent), group: Number(group), isMarked }
  })
}

function fromPs(mark: string): Entry[] {
  const args = ['-axEww', '-o', 'pid=,ppid=,pgid=,stat=,command=']
  const { stdout } = spawnSync('ps', args, { encoding: 'latin1', maxBuffer: Number.POSITIVE_INFINITY })
  return (stdout ?? '').split('\n').flatMap((line) => {
    const [pid, parent, group, state] = line.trim().split(/\s+/, 4)
    if (!state || state.startsWith('Z')) return []
    return { pid: Number(pid), parent: Number(parent), group: Number(group), isMarked: line.includes(mark) }
  })
}

/**
 * The live processes that have `mark` in their environment or are in one of `groups`, and their descendants.
 * Their groups are added to `groups`, so that a later call still finds them when their parents have gone.
 * `recent` is the child's pid, if it started so lately that pids cannot have come full circle.
 */
export function family(mark: string, groups: Set<number>, recent?: number): number[] {
  const all = process.platform === 'linux' ? fromProc(mark, recent) : fromPs(mark)
  const found = new Set(all.filter((entry) => entry.isMarked || groups.has(entry.group)))
  groups.clear()
  for (const member of found) {
    groups.add(member.group)
    for (const entry of all) if (entry.parent === member.pid || entry.group === member.group) found.add(entry)
  }
  return [...found].map((entry) => entry.pid)
}
