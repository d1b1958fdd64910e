// `npm run build [-- --fast]`: builds the package into `pkg-npm/dist/`, installing what that needs.

import { copyFileSync, mkdirSync, readFileSync, rmSync } from 'node:fs'
import { basename, join } from 'node:path'
import { buildEngine, generated } from './engine.mjs'
import { install, root, tool } from './shell.mjs'

install('.')
await buildEngine({ fast: process.argv.includes('--fast') })

/** @type {{ version: string, bin: Record<string, string>, exports: Record<string, string | { default: string }> }} */
const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
const modules = Object.values(manifest.exports).flatMap((entry) => (typeof entry === 'string' ? [] : entry.default))
const entryPoints = Object.fromEntries([
  ...modules.map((file) => basename(file, '.js')).map((name) => [name, `pkg-npm/${name}.ts`]),
  ...Object.values(manifest.bin)
    .map((file) => basename(file, '.js'))
    .map((name) => [name, `pkg-npm/${name}/main.ts`]),
])

const dist = join(root, 'pkg-npm/dist')
rmSync(dist, { recursive: true, force: true })
const { build } = await import('esbuild')
await build({
  absWorkingDir: root,
  entryPoints,
  outdir: dist,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  packages: 'external',
  define: { PACKAGE_VERSION: JSON.stringify(manifest.version) },
  logLevel: 'warning',
})
copyFileSync(join(generated, 'engine.wasm'), join(dist, 'engine.wasm'))

tool('typescript/bin/tsc', [])
mkdirSync(join(dist, 'types/js-shims/generated'), { recursive: true })
copyFileSync(join(generated, 'engine.d.ts'), join(dist, 'types/js-shims/generated/engine.d.ts'))
