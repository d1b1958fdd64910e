import { resolve } from 'node:path'

/** A workdir as an absolute path. `~` is the home directory, and `cwd` is where the run started. */
export function resolveWorkdir(cwd: string, workdir: string): string {
  return resolve(
    cwd,
    workdir.replace(/^~(?=$|[/\\])/, () => process.getBuiltinModule('node:os').homedir()),
  )
}
