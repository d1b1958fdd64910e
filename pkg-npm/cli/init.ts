import { constants, copyFileSync, existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { type Command, command, EXIT, UsageError } from './command.js'

const DEFAULT = 'fix-until-green'

export const init: Command = command({
  summary: 'Start from a template: a loop and its test',
  operands: '[TEMPLATE]',
  options: {},
  async run([name = DEFAULT]): Promise<number> {
    // The build puts them beside the bundle.
    const folder = join(__dirname, 'templates')
    const names = readdirSync(folder).flatMap((file) => (file.endsWith('.loop') ? file.slice(0, -'.loop'.length) : []))
    if (!names.includes(name)) throw new UsageError(`there is no template "${name}". There are ${names.join(', ')}`)
    const files = [`${name}.loop`, `${name}.test.yaml`]
    const taken = files.find((file) => existsSync(file))
    if (taken) throw new Error(`${taken} already exists`)
    for (const file of files) copyFileSync(join(folder, file), file, constants.COPYFILE_EXCL)
    console.log(`Wrote ${files.join(' and ')}. Next:

  npx loop-sdk test ${name}.test.yaml
  npx loop-sdk run ${name}.loop --dry-run
  npx loop-sdk run ${name}.loop

Other templates: ${names.filter((other) => other !== name).join(', ')}`)
    return EXIT.done
  },
})
