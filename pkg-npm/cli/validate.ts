import { errorMessage } from '../../js-shims/values.js'
import { checkFile } from '../check.js'
import { usesColor } from '../progress/format.js'
import { ACTIONS_OPTION, importActions } from './actions.js'
import { type Command, command, EXIT } from './command.js'

export const validate: Command = command({
  summary: 'Check .loop files and flows, and the files that they name, without running anything',
  operands: 'FILE...',
  options: {
    json: { type: 'boolean', help: 'Print the problems as a JSON array' },
    actions: ACTIONS_OPTION,
  },
  async run(files, { json, actions }): Promise<number> {
    const customActions = Object.keys(await importActions(actions))
    const diagnostics: unknown[][] = []
    let valid = true
    for (const file of files) {
      try {
        const checked = checkFile(file, { customActions, color: usesColor(process.stderr) })
        diagnostics.push(checked.diagnostics)
        valid &&= checked.ok
        if (!json && checked.report) console.error(checked.report)
        if (!json && checked.ok) console.log(`${file} is valid`)
      } catch (error) {
        console.error(`error: ${errorMessage(error)}`)
        valid = false
      }
    }
    if (json) console.log(JSON.stringify(diagnostics.flat(), null, 2))
    return valid ? EXIT.done : EXIT.failed
  },
})
