import { ACTIONS_OPTION, importActions } from './actions.js'
import { type Command, command } from './command.js'

export const lsp: Command = command({
  summary: 'Serve an editor over the Language Server Protocol, on stdin and stdout',
  operands: '',
  options: {
    actions: ACTIONS_OPTION,
    stdio: { type: 'boolean', help: 'Accepted for clients that pass it' },
    clientProcessId: { type: 'string', value: 'PID', help: 'Exit when this process does' },
  },
  async run(_, { actions }): Promise<number> {
    // What the actions' module prints must not end up in the protocol.
    console.log = console.info = console.debug = console.error
    const customActions = Object.keys(await importActions(actions))
    await (await import('../editors/lsp/server.js')).serveEditor(customActions)
    // The protocol's library ends the process, with the exit code that the protocol asks for.
    return new Promise(() => {})
  },
})
