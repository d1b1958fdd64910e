// Builds the Rust core into `js-shims/generated/`: the WASM module, its glue, its types and its constants.

import { createHash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { root, run, tool } from './shell.mjs'
import { rustEnvironment, TARGET } from './toolchain.mjs'

/** What Rust's WASM target uses. The stripped module no longer says. */
const FEATURES = ['bulk-memory', 'multivalue', 'mutable-globals', 'nontrapping-float-to-int', 'sign-ext']

export const generated = join(root, 'js-shims/generated')

/**
 * wasm-bindgen writes a module with one instance for ever. As a factory, it can replace an instance that trapped.
 * The factory's parameters shadow two globals: `queueMicrotask`, so that the caller sees a trap in async code, and
 * `FinalizationRegistry`, which would double the cost of every awaited promise. So Rust objects need `free()`.
 * @param {string} glue
 */
function asFactory(glue) {
  const exported = /^export ((?:function|class) (\w+))/gm
  const names = [...glue.matchAll(exported)].map((match) => match[2])
  const body = glue.replace(exported, '$1').replace(/^export \{.*$/m, '')
  return `export function instantiate(module, queueMicrotask, FinalizationRegistry) {
${body}
initSync({ module });
return { ${names.join(', ')} };
}
`
}

/**
 * wasm-bindgen copies ASCII a character at a time, which for a whole file is a quarter of a check.
 * @param {string} glue
 */
function withBulkStrings(glue) {
  const slow = /let offset = 0;\s+for \(; offset < len;(.*?)if \(offset !== len\) \{.*?slice\(offset\);\s+\}/s
  if (!slow.test(glue)) throw new Error("wasm-bindgen's way of passing strings has changed")
  return glue.replace(
    slow,
    `let offset = 0, read;
    if (len > 64) ({ read, written: offset } = cachedTextEncoder.encodeInto(arg, mem.subarray(ptr, ptr + len)));
    else for (; offset < len;$1
    read ??= offset;
    if (read !== len) {
        arg = arg.slice(read);`,
  )
}

/** @param {string} folder */
const filesIn = (folder) =>
  readdirSync(join(root, folder)).flatMap((name) => (name.endsWith('.rs') ? join(root, folder, name) : []))

/** @param {{ fast: boolean }} options `fast` skips the slow optimisations. */
export function buildEngine({ fast }) {
  const env = rustEnvironment()
  const profile = fast ? 'fast' : 'release'
  run('cargo', ['build', '--quiet', '--locked', '--target', TARGET, '--profile', profile], { env })
  const compiled = resolve(root, env.CARGO_TARGET_DIR ?? 'target', TARGET, profile, 'loop_core.wasm')

  const stamp = join(generated, 'stamp')
  const sources = [
    compiled,
    fileURLToPath(import.meta.url),
    ...['xtask/src', 'src/plan', 'src/secret'].flatMap(filesIn),
  ]
  const inputs = sources.reduce((hash, file) => hash.update(readFileSync(file)), createHash('sha256')).digest('hex')
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === inputs) return

  /** @param {string[]} args */
  const xtask = (...args) => run('cargo', ['run', '--quiet', '--locked', '--package', 'xtask', '--', ...args], { env })
  xtask(compiled, generated)
  const [glue, wasm] = [join(generated, 'engine.js'), join(generated, 'engine.wasm')]
  writeFileSync(glue, asFactory(withBulkStrings(readFileSync(glue, 'utf8'))))
  renameSync(join(generated, 'engine_bg.wasm'), wasm)
  if (!fast) {
    const features = FEATURES.map((feature) => `--enable-${feature}`)
    // V8 compiles a function whole on its first call, and optimises a huge one at once, so inlining costs start-up time.
    // Functions that are nearly alike take less room gzipped than merged.
    const passes = ['-Oz', '--one-caller-inline-max-function-size=15', '--skip-pass=merge-similar-functions']
    tool('binaryen/bin/wasm-opt', [...passes, '--zero-filled-memory', ...features, wasm, '-o', wasm])
    xtask(wasm)
    tool('binaryen/bin/wasm-opt', ['--reorder-functions-by-name', ...features, wasm, '-o', wasm])
  }

  const types = join(generated, 'engine.d.ts')
  const [declared] = readFileSync(types, 'utf8').split('export type InitInput')
  const factory = `export function instantiate(
  module: unknown,
  queueMicrotask: (task: () => void) => void,
): Omit<typeof import('./engine.js'), 'instantiate'>;
`
  // `free()` is all that the shims use, and `Symbol.dispose` would need a newer `lib` in users' projects.
  writeFileSync(types, `${declared?.replaceAll(/^.*Symbol\.dispose.*\n/gm, '')}${factory}`)
  writeFileSync(stamp, inputs)
}
