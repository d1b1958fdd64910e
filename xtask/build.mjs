// `npm run build [-- --fast]`: builds the package into `pkg-npm/dist/`, installing what that needs.

import { copyFileSync, cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buildEngine, generated } from './engine.mjs'
import { install, root, tool } from './shell.mjs'

install('.')
buildEngine({ fast: process.argv.includes('--fast') })

const dist = join(root, 'pkg-npm/dist')
rmSync(dist, { recursive: true, force: true })
// It needs the packages that have only just been installed.
const { bundle } = await import('./bundle.mjs')
await bundle(JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')), dist)
await (await import('./workflows.mjs')).bundleWorkflows(dist)
for (const name of ['engine.wasm', 'loop.schema.json', 'flow-schema.json'])
  copyFileSync(join(generated, name), join(dist, name))
const skill = [join(root, 'pkg-npm/skill/SKILL.md'), join(generated, 'fields.md')].map((file) =>
  readFileSync(file, 'utf8'),
)
writeFileSync(join(dist, 'SKILL.md'), skill.join('\n'))
cpSync(join(root, 'pkg-npm/templates'), join(dist, 'templates'), { recursive: true })
await (await import('./web.mjs')).bundlePages(dist)

tool('typescript/bin/tsc', [])
mkdirSync(join(dist, 'types/js-shims/generated'), { recursive: true })
copyFileSync(join(generated, 'engine.d.ts'), join(dist, 'types/js-shims/generated/engine.d.ts'))
