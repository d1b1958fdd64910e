// Finds or fetches a Rust toolchain that can build for WASM.

import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { delimiter } from 'node:path'
import { condaBin, condaInstall } from './conda.mjs'

export const TARGET = 'wasm32-unknown-unknown'
const CONDA_RUST = '1.96.0'
const RUSTUP_TIME_LIMIT_MS = 120_000

/** @param {NodeJS.ProcessEnv} env */
function hasTarget(env) {
  const { status, stdout } = spawnSync('rustc', ['--print', 'target-libdir', '--target', TARGET], { env })
  return status === 0 && existsSync(stdout.toString().trim())
}

/** @returns {NodeJS.ProcessEnv} An environment whose `cargo` has the WASM target. */
export function rustEnvironment() {
  if (hasTarget(process.env)) return process.env

  const name = `rust-${CONDA_RUST}`
  const cached = { ...process.env, PATH: `${condaBin(name).bin}${delimiter}${process.env.PATH}` }
  if (hasTarget(cached)) return cached

  console.error(`No Rust on PATH has the ${TARGET} target. Fetching one.`)
  if (condaInstall(name, [`rust=${CONDA_RUST}`, `rust-std-${TARGET}=${CONDA_RUST}`]) && hasTarget(cached)) return cached

  spawnSync('rustup', ['target', 'add', TARGET], { stdio: ['ignore', 2, 2], timeout: RUSTUP_TIME_LIMIT_MS })
  if (hasTarget(process.env)) return process.env

  console.error(
    `Building loop-sdk needs Rust with the ${TARGET} target. Either install Rust from https://rustup.rs and run\n` +
      `\`rustup target add ${TARGET}\`, or install micromamba, and this build will fetch a toolchain itself.`,
  )
  process.exit(1)
}
