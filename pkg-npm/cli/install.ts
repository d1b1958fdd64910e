import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { type Command, command, EXIT, UsageError } from './command.js'

/** The build puts a file of the same name beside the bundle. */
const TARGETS = new Map([
  ['skill', { folder: '.claude/skills/loop-sdk', name: 'SKILL.md' }],
  ['schema', { folder: '.loop-sdk', name: 'loop.schema.json' }],
  ['flow-schema', { folder: '.', name: 'flow-schema.json' }],
])

export const install: Command = command({
  summary: 'Add to this project the skill that teaches Claude to write loops, or a JSON Schema',
  operands: 'skill|schema|flow-schema',
  options: { force: { type: 'boolean', short: 'f', help: 'Replace the one that is there' } },
  async run([what = ''], { force }): Promise<number> {
    const target = TARGETS.get(what)
    if (!target) throw new UsageError(`there is no "${what}" to install`)
    const path = join(target.folder, target.name)
    if (existsSync(path) && !force) {
      console.log(`${path} is already installed. Add --force to replace it.`)
      return EXIT.done
    }
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, readFileSync(join(__dirname, target.name)))
    console.log(`Installed ${path}`)
    return EXIT.done
  },
})
