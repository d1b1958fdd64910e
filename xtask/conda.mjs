// Programs from conda-forge, kept in the user's cache.

import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'

/** The real programs that tests drive, with the package that has each. */
const PROGRAMS = {
  nvim: 'nvim',
  bwrap: 'bubblewrap',
  socat: 'socat',
  actionlint: 'actionlint',
  temporal: 'temporalio-cli',
  // AI SDK 7 needs it.
  node: 'nodejs=22',
}

/** @param {string} name */
export function condaBin(name) {
  const prefix = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'loop-sdk', name)
  return { prefix, bin: join(prefix, process.platform === 'win32' ? 'Library/bin' : 'bin') }
}

/**
 * Whether one of the conda tools installed the packages.
 * @param {string} name
 * @param {string[]} packages
 */
export function condaInstall(name, packages) {
  const args = ['create', '--yes', '--quiet', '--prefix', condaBin(name).prefix, '--override-channels']
  return ['micromamba', 'mamba', 'conda'].some(
    (conda) => spawnSync(conda, [...args, '-c', 'conda-forge', ...packages], { stdio: ['ignore', 2, 2] }).status === 0,
  )
}

/**
 * Its path, if it has been installed.
 * @param {string} name
 */
export function findProgram(name) {
  const path = join(condaBin(name).bin, name)
  return existsSync(path) ? path : undefined
}

/** A test whose program is missing is skipped, unless they are `required`. */
export function installPrograms(/** @type {boolean} */ required) {
  for (const [name, spec] of Object.entries(PROGRAMS)) {
    if (findProgram(name) || condaInstall(name, [spec])) continue
    console.error(`Could not install ${spec} from conda-forge. Its tests need micromamba, mamba or conda.`)
    if (required) process.exit(1)
  }
}
