// Builds the static pages under `pkg-npm/web/`.

import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'esbuild'
import { Document, parseDocument } from 'yaml'
import { browserOptions } from './bundle.mjs'
import { root } from './shell.mjs'

const FIRST_TEMPLATE = 'fix-until-green.loop'

/** Each template, with the mocks and vars of its test. */
function templates() {
  const folder = join(root, 'pkg-npm/templates')
  const read = (/** @type {string} */ file) => readFileSync(join(folder, file), 'utf8')
  const files = new Set([FIRST_TEMPLATE, ...readdirSync(folder).filter((file) => file.endsWith('.loop'))])
  return [...files].map((path) => {
    const text = read(path)
    const test = parseDocument(read(path.replace(/\.loop$/, '.test.yaml')))
    const part = (/** @type {string} */ key) => (test.has(key) ? new Document(test.get(key)).toString() : '')
    const summary = text.split('\n\n')[1]?.replaceAll('\n', ' ').replaceAll('`', '')
    return { path, text, summary, mocks: part('mocks'), vars: part('vars') }
  })
}

/**
 * Builds `pkg-npm/web/NAME/` into `dist/NAME/`.
 * @param {string} dist
 * @param {string} name
 * @param {Record<string, string>} [define]
 */
function bundlePage(dist, name, define = {}) {
  return build({
    ...browserOptions,
    entryPoints: ['index.html', 'main.tsx', 'main.css'].map((file) => `pkg-npm/web/${name}/${file}`),
    outdir: join(dist, name),
    loader: { ...browserOptions.loader, '.html': 'copy' },
    define,
  })
}

/** @param {string} dist */
export async function bundlePages(dist) {
  await bundlePage(dist, 'playground', { TEMPLATES: JSON.stringify(templates()) })
  await bundlePage(dist, 'dashboard')
}
