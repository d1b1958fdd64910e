// Loads the bundle for a command, from V8's compiled form of it where an earlier run has left that in the user's cache.
// Node 22 has this built in, as `module.enableCompileCache`.

import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { Script } from 'node:vm'
import { replaceFile } from '../../js-shims/fs/files.js'

/** A hash of the bundle. V8 itself compares only its length. */
declare const BUNDLE_STAMP: string

const KEPT_MS = 7 * 86_400_000

function cacheFile(): string | undefined {
  const { XDG_CACHE_HOME, HOME, NODE_DISABLE_COMPILE_CACHE } = process.env
  const folder = XDG_CACHE_HOME || (HOME && join(HOME, '.cache'))
  // Each command uses other functions.
  const command = /^-?[a-z]{1,12}$/.exec(process.argv[2] ?? '')?.[0] ?? 'other'
  const name = `${BUNDLE_STAMP}-${process.versions.v8}-${process.arch}-${command}`
  return folder && !NODE_DISABLE_COMPILE_CACHE ? join(folder, 'loop-sdk', 'code', name) : undefined
}

/** The cache only saves time, so no trouble with it is worth a word. */
function quietly<T>(work: () => T): T | undefined {
  try {
    return work()
  } catch {
    return undefined
  }
}

function save(file: string, script: Script): void {
  const folder = dirname(file)
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  replaceFile(file, script.createCachedData())
  for (const other of readdirSync(folder).filter((name) => !name.startsWith(BUNDLE_STAMP))) {
    if (Date.now() - statSync(join(folder, other)).mtimeMs > KEPT_MS) rmSync(join(folder, other))
  }
}

export function launch(part: string): void {
  const [filename, cache] = [join(__dirname, 'core.cjs'), cacheFile()]
  const cachedData = cache ? quietly(() => readFileSync(cache)) : undefined
  const source = `(function (exports, require, module, __dirname) {${readFileSync(filename, 'utf8')}\n})`
  const script = new Script(source, { filename, cachedData })
  if (cache && (!cachedData || script.cachedDataRejected))
    process.once('exit', () => quietly(() => save(cache, script)))

  // A script cannot import for itself. Actions that import the package must get this same copy of it.
  const exports: Record<string, () => void> = {}
  const module = { id: filename, filename, loaded: true, exports, importModule: (name: string) => import(name) }
  require.cache[filename] = module as unknown as NodeJS.Module
  script.runInThisContext()(exports, require, module, __dirname)
  exports[part]?.()
}
