// One attempt at a run: `loop-sdk resume` in a process of its own, so that no run can block or crash the server.

import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { join, relative } from 'node:path'
import { createInterface } from 'node:readline'
import { replaceFile } from '../../js-shims/fs/files.js'
import { endSurvivors } from '../../js-shims/journal/attach.js'
import type { HistoryRun } from '../../js-shims/journal/history-store.js'
import { createRunsFolder, RUNS } from '../../js-shims/journal/runs-folder.js'
import { savedVars } from '../../js-shims/journal/start.js'
import type { RunEvent } from '../client/types.js'
import { journalOf, type StoredRun } from './history.js'
import type { StoredLoop } from './loops.js'
import { lower } from './lowering.js'

const STDERR_CHARS = 4000
/** A process that the run left behind may hold its output open. */
const DRAIN_MS = 1000

/** The server's custom actions. */
export interface CustomActions {
  module?: string
  names: string[]
}

/** Writes the command for `resume` into the journal. It uses the latest definition, so a raised limit applies to a resume. */
export async function prepare(run: StoredRun, loop: StoredLoop, given: object, actions: CustomActions): Promise<void> {
  if (!existsSync(run.directory)) throw new Error(`the project ${run.directory} is gone`)
  createRunsFolder(run.directory)
  const [{ definition }, { directory }, journal] = [loop, run, journalOf(run)]
  const past = journal.read()
  const last = past.start
  const vars = { ...definition.vars, ...savedVars(past), ...given }
  const named = definition.stages && last ? { ...definition, name: last.loop } : definition
  const { name, text, overlay: current } = lower(named, { directory, customActions: actions.names, vars })
  // Keep the directory and branch of earlier attempts, since the finished steps' files are there.
  const { workdir, worktree, branch } = last?.command?.overlay ?? current
  const overlay = { ...current, workdir, worktree, branch, sessionID: run.details.sessionID }

  await whileLocked(journal, () => {
    const stages = join(journal.directory.path, 'stages.loop')
    if (definition.stages) replaceFile(stages, text, { durable: false })
    // The project's settings are looked for above the file, so it is named through the link where there is one.
    const linked = join(RUNS, run.id, 'stages.loop')
    const file = definition.file ?? (existsSync(join(directory, linked)) ? linked : relative(directory, stages))
    const command = { file, actions: actions.module, maxCost: definition.maxCost, overlay }
    journal.note({ loop: last?.loop ?? name, vars, command })
  })
}

/** Ends whatever a dead attempt left running, and then makes a change to its journal. */
export async function whileLocked(journal: HistoryRun, change: () => void): Promise<void> {
  await journal.lock()
  try {
    await endSurvivors(journal.read())
    change()
  } finally {
    journal.directory.unlock()
  }
}

/** `ended` gives the signal that killed the process, or else the last of its stderr. */
export function start(
  run: StoredRun,
  onEvent: (event: RunEvent) => void,
): { child: ChildProcess; ended: Promise<string> } {
  const args = [join(__dirname, 'served-run.cjs'), 'resume', run.id, '--output-format', 'stream-json']
  const env = { ...process.env, LOOP_SDK_TOKEN: undefined, NO_COLOR: '1' }
  // Detached, so that a Ctrl-C reaches only the server, which then knows why its runs stopped.
  const child = spawn(process.execPath, args, {
    cwd: run.directory,
    env,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  })
  let stderr = ''
  const ended = once(child, 'close').then(([code, signal]) =>
    signal
      ? `its process was ended by ${signal}`
      : stderr.trim() || `its process exited with ${code}, and its journal does not say how it ended`,
  )
  child.once('exit', () => {
    const timer = setTimeout(() => [child.stdout?.destroy(), child.stderr?.destroy()], DRAIN_MS)
    child.once('close', () => clearTimeout(timer))
  })
  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-STDERR_CHARS)
  })
  if (child.stdout) createInterface({ input: child.stdout }).on('line', (line) => forwardEvent(line, onEvent))
  return { child, ended }
}

/** A custom action may write anything to stdout. The result is in the journal, and may be huge. */
function forwardEvent(line: string, onEvent: (event: RunEvent) => void): void {
  try {
    if (line.startsWith('{"type":"') && !line.startsWith('{"type":"result"')) onEvent(JSON.parse(line))
  } catch {
    // An event is only displayed, so a line that is not one can be dropped.
  }
}
