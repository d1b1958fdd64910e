import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'

/** Each path as given, or for a folder the wanted files under it. A folder with none is an error. */
export function expandFolders(paths: string[], what: string, isWanted: (path: string) => boolean): string[] {
  const filesIn = (folder: string): string[] =>
    readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name)
      if (!entry.isDirectory()) return isWanted(path) ? [path] : []
      return /(^|[\\/])(node_modules|\.git|\.loop[\\/]runs)$/.test(path) ? [] : filesIn(path)
    })
  return paths.flatMap((path) => {
    if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path]
    const inside = filesIn(path).sort()
    if (inside.length === 0) throw new Error(`there is no ${what} file in ${path}`)
    return inside
  })
}
