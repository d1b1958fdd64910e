// Reads the files that a prompt mentions. `src/worker/mentions.rs` decides what becomes of them.

import { statSync } from 'node:fs'
import { withEngine } from '../engine/engine.js'
import { hasCode } from '../fs/files.js'
import { readLoopText } from '../fs/loop-text.js'
import { realPath } from '../fs/private-files.js'
import type { WorkerJob } from '../generated/engine.js'
import type { WorkerHost } from './host.js'
import { launchContext } from './launch-context.js'

/** Null for what is not a file. */
function readFile(path: string): string | null {
  try {
    return statSync(path).isFile() ? readLoopText(path) : null
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'ENAMETOOLONG')) return null
    throw error
  }
}

/** Throws if a file that the author mentions would not reach the model. */
export async function attachFiles(job: WorkerJob, host: WorkerHost): Promise<WorkerJob> {
  const context = await launchContext({ ...job, mcp: null, screenshot: false }, host, '')
  const elsewhere = [host.origin, host.cwd]
  return withEngine((engine) => engine.attachFiles(job, context, elsewhere, realPath, readFile))
}
