import { count, painter, printable } from '../runtime/progress/format.js'
import { printLine } from '../runtime/progress/print-line.js'
import { runTest } from '../testing/run-test.js'
import { SUFFIX } from '../testing/test-file.js'
import { type Command, command, EXIT } from './command.js'
import { expandFolders } from './paths.js'

export const test: Command = command({
  summary: 'Run NAME.test.yaml files, for free',
  operands: '[PATH...]',
  options: { json: { type: 'boolean', help: 'Print the results as JSON' } },
  async run(paths, { json }): Promise<number> {
    const files = expandFolders(paths.length > 0 ? paths : ['.'], 'NAME.test.yaml', (path) => SUFFIX.test(path))
    const paint = painter(process.stdout)
    const results = []
    for (const file of files) {
      const { passed, problems } = await runTest(file)
      results.push({ file, passed, problems })
      if (json) continue
      printLine(`${passed ? paint('green', '✓') : paint('red', '✗')} ${printable(file)}`)
      for (const problem of problems) console.log(printable(problem).replaceAll(/^/gm, '    '))
    }
    const failed = results.filter(({ passed }) => !passed).length
    console.log(json ? JSON.stringify(results, null, 2) : `${count(results.length, 'test')}, ${failed} failed`)
    return failed > 0 ? EXIT.failed : EXIT.done
  },
})
