// Running commands from the root of the checkout.

import { spawnSync } from 'node:child_process'
import { existsSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const root = fileURLToPath(new URL('..', import.meta.url))

/**
 * Runs a command with its output on stderr, since `npm pack --json` owns stdout, and exits if it fails.
 * @param {string} command
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 */
export function run(command, args, options) {
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: ['ignore', 2, 2], ...options })
  if (status === 0) return
  console.error(`failed: ${command} ${args.join(' ')}${error ? ` (${error.message})` : ''}`)
  process.exit(status ?? 1)
}

/**
 * Runs a Node program that an installed package ships, such as `typescript/bin/tsc`.
 * @param {string} script
 * @param {string[]} args
 */
export function tool(script, args) {
  run(process.execPath, [join(root, 'node_modules', script), ...args])
}

/**
 * Installs a folder's packages unless they are newer than its lockfile.
 * @param {string} folder
 * @param {string[]} flags
 */
export function install(folder, ...flags) {
  const cwd = join(root, folder)
  const installed = join(cwd, 'node_modules/.package-lock.json')
  if (existsSync(installed) && statSync(installed).mtimeMs >= statSync(join(cwd, 'package-lock.json')).mtimeMs) return
  run('npm', ['ci', '--include=dev', '--ignore-scripts', ...flags], { cwd, shell: process.platform === 'win32' })
}

/** Installs the real worker binaries that tests and benchmarks start. */
export function installWorkers() {
  install('tests')
  run(process.execPath, ['tests/node_modules/@anthropic-ai/claude-code/install.cjs'])
}
