// `npm run bench [-- NAME...]`: each figure is a ratio to a baseline measured in the same run.

import { readdirSync } from 'node:fs'
import { cpus } from 'node:os'
import { install, installWorkers, run } from '../xtask/shell.mjs'

await import('../xtask/build.mjs')
installWorkers()
install('bench', '--loglevel=error')

const all = readdirSync(new URL('suites', import.meta.url)).map((file) => file.replace('.mjs', ''))
const wanted = process.argv.slice(2).filter((name) => all.includes(name))
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}\n`)
console.log('| Work | Measured | Baseline | Ratio | Target | |\n|---|---|---|---|---|---|')
// A process each, so that no suite warms up or slows down another.
for (const name of wanted.length > 0 ? wanted : all) {
  run(process.execPath, [`bench/suites/${name}.mjs`], { stdio: 'inherit' })
}
