import { existsSync, writeFileSync } from 'node:fs'
import { readLoopText } from '../../js-shims/fs/loop-text.js'
import { checkFile } from '../language/check.js'
import { convertFlow, isFlowPath } from '../language/flows-file.js'
import { printable, usesColor } from '../runtime/progress/format.js'
import { type Command, command, EXIT, UsageError } from './command.js'

export const convert: Command = command({
  summary: 'Print a JSONC flow as a .loop file',
  operands: 'FILE',
  options: { out: { type: 'string', short: 'o', value: 'FILE', help: 'Write it to this new file' } },
  async run([filePath = ''], { out }): Promise<number> {
    if (!isFlowPath(filePath)) throw new UsageError('convert takes a .jsonc or .json flow')
    if (out !== undefined && existsSync(out)) throw new Error(`${out} already exists`)
    const color = usesColor(process.stderr)
    const flow = checkFile(filePath, { color })
    if (flow.report) console.error(flow.report)
    if (!flow.ok) return EXIT.failed

    const { text, notes } = convertFlow(readLoopText(filePath))
    const loop = checkFile(`${filePath}.loop`, { text, color })
    if (!loop.ok) throw new Error(`a .loop file cannot hold this flow:\n${loop.report}`)
    if (out === undefined) process.stdout.write(text)
    else writeFileSync(out, text, { flag: 'wx' })
    for (const note of notes) console.error(printable(`note: ${note}`))
    return EXIT.done
  },
})
