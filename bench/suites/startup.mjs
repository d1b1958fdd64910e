// The CPU time and memory of whole processes.

import { execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { gzipSync } from 'node:zlib'
import { directory, loopFile, median, report } from '../measure.mjs'

const dist = fileURLToPath(new URL('../../pkg-npm/dist', import.meta.url))
const cli = join(dist, 'cli.cjs')
const file = loopFile('one', '## say\naction: log\nmessage: hello')
const empty = join(directory, 'empty.js')
writeFileSync(empty, '')
// The first run of each command fills the code cache, and the median passes over it.
const bare = { PATH: process.env.PATH, HOME: directory }

/**
 * User and system time in milliseconds, as the shell counts it for its children.
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} env
 */
function cpu(args, env) {
  const script = 'set -e; for _ in 1 2 3 4 5; do "$@" >/dev/null; done; times'
  const command = ['--norc', '-c', script, 'bash', process.execPath, ...args]
  const times = execFileSync('bash', command, { cwd: directory, env, encoding: 'utf8' })
  const [user = 0, system = 0] = [...times.matchAll(/m([\d.]+)s/g)].slice(2).map((match) => Number(match[1]))
  return ((user + system) * 1000) / 5
}

// Extra certificates slow every Node process alike, which flatters the ratios. Where they are set, both are shown.
const { NODE_EXTRA_CA_CERTS } = process.env
for (const env of NODE_EXTRA_CA_CERTS ? [bare, { ...bare, NODE_EXTRA_CA_CERTS }] : [bare]) {
  const commands = [[empty], [cli, 'run', file], [cli, 'validate', file]]
  const rounds = Array.from({ length: 11 }, () => commands.map((args) => cpu(args, env)))
  const [node = 0, run = 0, validate = 0] = commands.map((_, index) => median(rounds.map((round) => round[index] ?? 0)))
  const baseline = { unit: 'ms', against: 'an empty Node script', theirs: node }
  const where = env === bare ? '' : ', with NODE_EXTRA_CA_CERTS'
  report({ work: `\`run\` a one-step file, CPU time${where}`, ours: run, ...baseline, most: 1.5 })
  report({ work: `\`validate\` it, CPU time${where}`, ours: validate, ...baseline, most: 1.35 })
}

const probe = join(directory, 'memory.cjs')
writeFileSync(probe, 'process.on("exit", () => console.log(process.resourceUsage().maxRSS / 1024))')
const peak = Number(
  execFileSync(process.execPath, ['--require', probe, cli, 'run', '--quiet', file], { cwd: directory, env: bare }),
)
report({ work: '`run` it, peak memory', unit: 'MiB', ours: peak, against: 'the budget', theirs: 100, most: 1 })

const size = gzipSync(readFileSync(join(dist, 'engine.wasm')), { level: 9 }).length / 1000
report({ work: '`.wasm`, gzipped', unit: 'KB', ours: size, against: 'the budget', theirs: 300, most: 1 })
