import { join } from 'node:path'
import { ifExists } from './files.js'
import { readLoopText } from './loop-text.js'

/** The text of a project's settings, if it has any. `src/settings.rs` reads it. */
export function readSettings(project: string): string | undefined {
  return ifExists(() => readLoopText(join(project, '.loop', 'settings.json')))
}
