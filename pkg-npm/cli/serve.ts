import { once } from 'node:events'
import { resolve } from 'node:path'
import { startServer } from '../server/start.js'
import { ACTIONS_OPTION, importActions } from './actions.js'
import { type Command, command, EXIT, wholeNumber } from './command.js'
import { stopOnSignals } from './signals.js'

export const serve: Command = command({
  summary: 'Run loops on a schedule, with an API and a dashboard',
  operands: '',
  options: {
    port: { type: 'string', value: 'N', help: 'The port: 4096 by default, or 0 for any' },
    host: { type: 'string', value: 'ADDRESS', help: 'The address to listen on: 127.0.0.1 by default' },
    'allow-host': {
      type: 'string',
      multiple: true,
      value: 'NAME',
      help: 'A name by which clients reach it, as through a proxy',
    },
    concurrency: { type: 'string', value: 'N', help: 'How many runs go at once: 2 by default' },
    actions: ACTIONS_OPTION,
  },
  async run(_, { port = '4096', host, 'allow-host': names = [], concurrency = '2', actions }): Promise<number> {
    const options = {
      host: host || '127.0.0.1',
      port: wholeNumber('port', port, 0, 65535),
      hostNames: names.map((name) => name.toLowerCase()),
      concurrency: wholeNumber('concurrency', concurrency, 1, 256),
      actions: { module: actions && resolve(actions), names: Object.keys(await importActions(actions)) },
    }
    const stop = stopOnSignals()
    const server = await startServer(options)
    console.log(`Serving ${process.cwd()} at ${server.url}\nDashboard: ${server.url}/#token=${server.token}`)
    if (!/^(127\.|::1$|localhost$)/.test(options.host)) {
      console.error('warning: tokens cross the network unencrypted, unless a proxy in front of this adds TLS')
    }
    if (!stop.signal.aborted) await once(stop.signal, 'abort')
    await server.stop()
    return stop.exitCode ?? EXIT.done
  },
})
