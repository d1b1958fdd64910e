// `npm test`: builds the package, then runs every check and test. With `--ci` it installs a browser, and skips nothing.

import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { requireBrowser } from './browser.mjs'
import { findProgram, installPrograms } from './conda.mjs'
import { install, installWorkers, root, run, tool } from './shell.mjs'
import { rustEnvironment } from './toolchain.mjs'

await import('./build.mjs')
installWorkers()
install('tests/ai7', '--omit=optional')
const isCi = process.argv.includes('--ci')
await requireBrowser(isCi)
installPrograms(isCi)

const env = rustEnvironment()
tool('@biomejs/biome/bin/biome', ['ci', '--error-on-warnings', '--colors=off'])
tool('typescript/bin/tsc', ['--project', 'xtask'])
run('cargo', ['fmt', '--all', '--check'], { env })
run('cargo', ['clippy', '--quiet', '--locked', '--workspace', '--all-targets', '--', '--deny', 'warnings'], { env })
run('cargo', ['test', '--quiet', '--locked'], { env, stdio: 'inherit' })

const tests = readdirSync(join(root, 'tests/node')).filter((file) => file.endsWith('.test.mjs'))
const flags = ['--test', '--test-reporter=spec', '--test-concurrency=2']
run(process.execPath, [...flags, ...tests.map((file) => `tests/node/${file}`)], { stdio: 'inherit' })

const node22 = findProgram('node')
if (node22) {
  const agentTests = tests.filter((file) => file.startsWith('agent')).map((file) => `tests/node/${file}`)
  run(node22, [...flags, ...agentTests], { stdio: 'inherit', env: { ...process.env, AI_SDK: '7' } })
}
