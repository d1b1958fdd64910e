// A journal of 1 GB, and a run that appends to one variable 4,800 times.

import { spawnSync } from 'node:child_process'
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { directory, loopFile, report } from '../measure.mjs'

const cli = fileURLToPath(new URL('../../pkg-npm/dist/cli.cjs', import.meta.url))
const MIB = 2 ** 20

writeFileSync(
  join(directory, 'peak.cjs'),
  "process.on('exit', () => require('node:fs').writeFileSync('peak', String(process.resourceUsage().maxRSS / 1024)))",
)
// Each output replaces the one before, so the live state stays small.
writeFileSync(
  join(directory, 'actions.mjs'),
  `import { randomBytes } from 'node:crypto'
  export const make = () => randomBytes(51_200).toString('hex')`,
)

/**
 * The most memory that the command took, in MiB. Its output goes through a pipe.
 * @param {string[]} args
 */
function peak(...args) {
  const command = [process.execPath, '--require', './peak.cjs', cli, ...args]
  const script = 'set -o pipefail; "$@" | wc -c'
  const { status, stderr } = spawnSync('bash', ['--norc', '-c', script, 'bash', ...command], { cwd: directory })
  if (status !== 0) throw new Error(`${args[0]} failed: ${stderr}`)
  return Number(readFileSync(join(directory, 'peak'), 'utf8'))
}

function journalMib() {
  const runs = join(directory, '.loop/runs')
  return statSync(join(runs, readdirSync(runs).sort().at(-1) ?? '', 'journal.jsonl')).size / MIB
}

/** @param {number} count @param {string} steps */
function each(count, steps) {
  return `## items\naction: each\nitems: [${Array.from({ length: count }, (_, n) => n)}]\nsteps: [${steps}]`
}

const making = '{name: big, action: make}, {name: small, action: set-variable, key: k, value: done}'
peak('run', loopFile('large', each(10_000, making)), '--actions', 'actions.mjs', '--quiet')
const theirs = journalMib()
for (const args of [['show'], ['show', '--json'], ['resume', '--quiet']]) {
  const work = `Memory for \`${args.join(' ')}\` of a 1 GB journal`
  report({ work, unit: 'MiB', ours: peak(...args), against: 'the journal', theirs, most: 300 / theirs })
}

const adding = `{name: add, action: set-variable, key: all, value: "{{all}}${'x'.repeat(96)}{{item}}"}`
const first = '## first\naction: set-variable\nkey: all\nvalue: start\n'
peak('run', loopFile('growing', first + each(4800, adding)), '--quiet')
report({
  work: 'The journal of 4,800 items that each append 100 bytes',
  unit: 'MiB',
  ours: journalMib(),
  against: 'what they appended',
  theirs: (4800 * 100) / MIB,
  most: 10,
})
