// Has ai-sdk-provider-codex-cli use a `codex` that we run. It insists on starting a program itself, so it is given a
// relay, which hands its arguments and pipes to us over a private socket.

import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { dirname, join } from 'node:path'
import { INSTALL } from '../cli-worker.js'
import { findPackage } from '../peers.js'
import { onPath, type Program, without } from './program.js'
import type { Settings } from './sdk.js'

const RELAY = `require('node:fs').writeFileSync(__dirname + '/args.json', JSON.stringify(process.argv.slice(2)))
process.stdin.pipe(require('node:net').connect(__dirname + '/socket')).pipe(process.stdout)`

/** The provider has these, or their like, already. */
const SHARED = ['exec', '-', '--json', '--skip-git-repo-check']

/** The provider's arguments, then ours, which win. */
function commandLine(theirs: string[], program: Program): string[] {
  // Our instruction asks for a verdict, which an agent does not give.
  let ours = without(program.launch.args, 2, (_, next) => next?.startsWith('developer_instructions=') === true)
  if (program.keepsPermissions) ours = without(ours, 2, (arg) => arg === '--sandbox')
  const options = theirs.filter((arg) => arg !== '-' && arg !== '--')
  return [...options, ...ours.filter((arg) => !SHARED.includes(arg)), '-']
}

/** The one that the settings name, else the one on PATH, else the one that came with the provider. */
function codexCommand({ task }: Program): string[] {
  const [manifest] = findPackage('@openai/codex', task.host.cwd)
  const named = task.settings?.codexPath as string | undefined
  const file = named ?? onPath('codex') ?? (manifest && join(dirname(manifest), 'bin/codex.js'))
  if (!file) throw new Error(`codex was not found on PATH. ${INSTALL.codex}`)
  return /\.[cm]?js$/.test(file) ? [process.execPath, file] : [file]
}

export async function codexSettings(program: Program): Promise<Settings> {
  const { task, privateDir } = program
  const [command = '', ...prefix] = codexCommand(program)
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    // The relay is killed on a cancel.
    socket.on('error', () => {})
    // Nothing that Codex runs can come back this way.
    server.close()
    if (task.signal.aborted) return void socket.destroy()
    const theirs = JSON.parse(readFileSync(join(privateDir, 'args.json'), 'utf8'))
    void program.start({
      command,
      args: [...prefix, ...commandLine(theirs, program)],
      env: { ...(task.settings?.env as Record<string, string>) },
      input: socket,
      output: socket,
      isHandover: ({ closeInput }) => closeInput,
      // The provider takes a warning for a failure.
      addressee: (line) => (line.startsWith('{"type":"error"') ? 'session' : 'both'),
    })
  })
  task.defer(() => server.close())
  await once(server.listen(join(privateDir, 'socket')), 'listening')
  return { logger: false, ...task.settings, cwd: program.cwd, codexPath: program.write('relay.cjs', RELAY) }
}
