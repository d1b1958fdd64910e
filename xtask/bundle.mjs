// Bundles the TypeScript into `pkg-npm/dist/`.
//
// All of it goes into one CommonJS file, whose parts are evaluated on first use, and each export and bin is a few
// lines over that file. Node takes several times as long to load the same code as a graph of ES modules, and a bundle
// per entry point would give each its own `Context` class.
//
// The exports that point into `dist/browser/` are ES modules for the web instead, and share one copy of the engine.

import { createHash } from 'node:crypto'
import { existsSync, writeFileSync } from 'node:fs'
import { basename, extname, join } from 'node:path'
import { build } from 'esbuild'
import { root } from './shell.mjs'

/** @typedef {{ version: string, bin: Record<string, string>, peerDependencies: Record<string, string>, exports: Record<string, string | { default: string }> }} Manifest */

/** @param {string} file */
const nameOf = (file) => basename(file, extname(file))

/**
 * Where a shim `NAME.ts` has a twin `NAME.KIND.ts`, the build takes the twin.
 * @param {string} kind
 * @returns {import('esbuild').Plugin}
 */
export const twins = (kind) => ({
  name: `${kind}-twins`,
  setup(build) {
    build.onResolve({ filter: /^\..*\.js$/ }, ({ path, resolveDir }) => {
      const twin = join(resolveDir, path.replace(/\.js$/, `.${kind}.ts`))
      return existsSync(twin) ? { path: twin } : undefined
    })
  },
})

/**
 * For code that runs in a page or a Web Worker.
 * @type {import('esbuild').BuildOptions}
 */
export const browserOptions = {
  absWorkingDir: root,
  bundle: true,
  platform: 'browser',
  format: 'esm',
  target: 'es2022',
  minify: true,
  loader: { '.wasm': 'base64' },
  logLevel: 'warning',
  plugins: [twins('web')],
}

/**
 * @param {Manifest} manifest
 * @param {string} dist
 */
export async function bundle(manifest, dist) {
  const files = Object.values(manifest.exports).flatMap((entry) => (typeof entry === 'string' ? [] : entry.default))
  const forWeb = files.filter((file) => file.includes('/dist/browser/'))
  await build({
    ...browserOptions,
    entryPoints: forWeb.map((file) => `pkg-npm/entries/${nameOf(file)}.ts`),
    external: Object.keys(manifest.peerDependencies),
    splitting: true,
    outdir: join(dist, 'browser'),
  })

  const modules = files.filter((file) => !forWeb.includes(file)).map(nameOf)
  const bins = [...Object.values(manifest.bin).map(nameOf), 'credential-helper', 'mcp-bridge', 'served-run']
  const parts = [...modules.map((name) => [name, `entries/${name}`]), ...bins.map((name) => [name, `bin/${name}`])]

  /** @type {import('esbuild').BuildOptions} */
  const common = {
    absWorkingDir: root,
    bundle: true,
    platform: 'node',
    target: 'node20',
    packages: 'external',
    define: { PACKAGE_VERSION: JSON.stringify(manifest.version) },
    logLevel: 'warning',
  }
  const contents = parts.map(([name, path]) => `exports['${name}'] = () => require('./pkg-npm/${path}.ts')`).join('\n')
  // Names stay, for stack traces.
  const compact = { minifyWhitespace: true, minifySyntax: true, lineLimit: 200 }
  const { outputFiles = [] } = await build({
    ...common,
    ...compact,
    stdin: { contents, resolveDir: root },
    format: 'cjs',
    write: false,
  })
  // See `pkg-npm/bin/launch.ts`.
  const code = outputFiles[0]?.text.replaceAll(/\bimport\(/g, 'importModule(')
  const core = `"use strict";const importModule=module.importModule??(name=>import(name));${code}`
  writeFileSync(join(dist, 'core.cjs'), core)

  for (const name of modules) {
    const entryPoints = [`pkg-npm/entries/${name}.ts`]
    const { metafile } = await build({ ...common, entryPoints, format: 'esm', write: false, metafile: true })
    const names = Object.values(metafile.outputs).flatMap((output) => output.exports)
    const facade = `export const { ${names.join(', ')} } = createRequire(import.meta.url)('./core.cjs')['${name}']()`
    writeFileSync(join(dist, `${name}.js`), `import { createRequire } from 'node:module'\n${facade}\n`)
  }
  const BUNDLE_STAMP = JSON.stringify(createHash('sha256').update(core).digest('hex').slice(0, 16))
  for (const name of bins) {
    const contents = `#!/usr/bin/env node\nimport { launch } from './pkg-npm/bin/launch.ts'\nlaunch('${name}')`
    const outfile = join(dist, `${name}.cjs`)
    await build({ ...common, ...compact, stdin: { contents, resolveDir: root }, define: { BUNDLE_STAMP }, outfile })
  }
}
