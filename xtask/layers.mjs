// Fails on an import that runs against the layers. A folder may import only from folders that are listed before it.
// In TypeScript, an import of types alone is free: it leaves nothing in the bundle.

import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join, relative, sep } from 'node:path'
import { root } from './shell.mjs'

const RUST =
  'limits sort syntax secret extract plan flow settings host worker describe check editor schedule mock run wasm'
const SHIMS = 'generated util fs process engine secrets journal run browser git workers mock platform'
const PACKAGE = 'language runtime api testing client query temporal generate server editors entries web cli bin'

/** @type {(prefix: string, names: string) => string[]} */
const folders = (prefix, names) => names.split(' ').map((name) => `${prefix}/${name}`)
const LAYERS = [...folders('src', RUST), ...folders('js-shims', SHIMS), ...folders('pkg-npm', PACKAGE)]

/** @param {string} path */
const layerOf = (path) => path.split(sep).slice(0, 2).join('/').replace(/\.rs$/, '')

/** @type {Record<string, (file: string, code: string) => string[]>} The layers that a file imports from. */
const READERS = {
  rs(file, code) {
    // Of `use crate::{a::b, c}`, this keeps `a` and `c`.
    const groups = [...code.matchAll(/\bcrate::\{([^;]*)\};/g)].flatMap(([, names = '']) =>
      names.replaceAll(/::(\w+|\{[^}]*\})/g, '').split(','),
    )
    const depth = file.split(sep).length - (file.endsWith('mod.rs') ? 2 : 1)
    const paths = code.matchAll(new RegExp(`\\b(?:crate::|(?:super::){${depth}})(\\w+)`, 'g'))
    const names = [...groups, ...[...paths].map(([, name = '']) => name)].map((name) => name.trim())
    return names.filter((name) => /^[a-z]/.test(name)).map((name) => `src/${name}`)
  },
  ts(file, code) {
    const imports = code.matchAll(/\b(?:(?:import|export) (?!type )[^'()=]*?from |import\(|import )'(\.[^']*)'/g)
    return [...imports].map(([, path = '']) => layerOf(join(dirname(file), path)))
  },
}

/** @param {string} [top] */
export function layerProblems(top = root) {
  const files = ['src', 'js-shims', 'pkg-npm']
    .flatMap((folder) => readdirSync(join(top, folder), { recursive: true, withFileTypes: true }))
    .map(({ parentPath, name }) => relative(top, join(parentPath, name)))
    .filter((file) => !/^src.lib\.rs$|^js-shims.generated|^pkg-npm.dist/.test(file))
  return files.flatMap((file) => {
    const read = READERS[/\.(rs|ts)x?$/.exec(file)?.[1] ?? '']
    if (!read) return []
    const own = LAYERS.indexOf(layerOf(file))
    if (own < 0) return `${file} is in no layer. Put it in a folder that xtask/layers.mjs lists`
    const code = readFileSync(join(top, file), 'utf8').replaceAll(/^\s*\/\/.*/gm, '')
    const above = [...new Set(read(file, code))].filter((layer) => LAYERS.indexOf(layer) > own)
    return above.map((layer) => `${file} imports from ${layer}, which is a layer above it`)
  })
}
