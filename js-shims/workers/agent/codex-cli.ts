// Has ai-sdk-provider-codex-cli use a `codex` that we run. It insists on starting a program itself, so it is given a
// proxy, which hands its arguments and pipes to us over a private socket.

import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { dirname, join } from 'node:path'
import { findPackage } from '../../fs/peers.js'
import { notInstalled } from '../cli-worker.js'
import type { McpServerDef } from '../mcp-registry.js'
import { onPath, type ProgramProvider, type ProviderProcess, withoutOption } from './provider-process.js'
import type { RunningAgent } from './running-agent.js'
import type { Settings } from './sdk.js'

export const CODEX_CLI: ProgramProvider = { adapt: withOwnServers, settings: codexSettings, takesSystem: true }

const PROXY = `require('node:fs').writeFileSync(__dirname + '/args.json', JSON.stringify(process.argv.slice(2)))
process.stdin.pipe(require('node:net').connect(__dirname + '/socket')).pipe(process.stdout)`

/** The provider has these, or their like, already. */
const SHARED = ['exec', '-', '--json', '--skip-git-repo-check']

/** The user's sign-in, then the provider's arguments, then ours. The later ones win. */
function commandLine(theirs: string[], program: ProviderProcess): string[] {
  const { args } = program.launch
  const ours = program.keepsPermissions ? withoutOption(args, '--sandbox') : args
  const options = theirs.filter((arg) => arg !== '-' && arg !== '--')
  options.splice(options.indexOf('exec') + 1, 0, ...program.launch.defaults)
  return [...options, ...ours.filter((arg) => !SHARED.includes(arg)), '-']
}

/** What a definition says to have a variable's value. */
const expanded = (variable: string): string => `\${${variable}}`

/** An entry of the provider's `mcpServers` setting. */
interface ProviderServer extends McpServerDef {
  transport: 'stdio' | 'http'
  enabled?: boolean
  bearerToken?: string
  bearerTokenEnvVar?: string
  httpHeaders?: Record<string, string>
  /** The variable that holds each header. */
  envHttpHeaders?: Record<string, string>
}

/**
 * The provider would put the servers of its settings in argv, tokens and all. So they become the job's, and it is left
 * only their options, such as `enabledTools`, and a command that ours overrides.
 */
function withOwnServers(agent: RunningAgent): RunningAgent {
  if (!agent.settings?.mcpServers) return agent
  const variables = { ...process.env, ...(agent.settings.env as Record<string, string>) }
  const [mcp, mcpServers]: [Record<string, McpServerDef>, Settings] = [{}, {}]
  for (const [name, server] of Object.entries(agent.settings.mcpServers as Record<string, ProviderServer>)) {
    if (server.enabled === false) continue
    const { command, args, env, url, bearerToken, bearerTokenEnvVar, httpHeaders, envHttpHeaders, ...options } = server
    const token = bearerTokenEnvVar ? expanded(bearerTokenEnvVar) : bearerToken
    const headers = new Headers({ ...httpHeaders })
    if (token && (bearerTokenEnvVar || !headers.has('authorization'))) headers.set('authorization', `Bearer ${token}`)
    for (const [header, variable] of Object.entries(envHttpHeaders ?? {})) {
      if (variables[variable]) headers.set(header, expanded(variable))
    }
    mcp[name] = url ? { url, headers: Object.fromEntries(headers) } : { command, args, env }
    mcpServers[name] = { ...options, transport: 'stdio', command: 'false' }
  }
  return { ...agent, job: { ...agent.job, mcp }, settings: { ...agent.settings, mcpServers } }
}

/** The one that the settings name, else the one on PATH, else the one that came with the provider. */
function codexCommand({ agent }: ProviderProcess): string[] {
  const [manifest] = findPackage('@openai/codex', agent.host.cwd)
  const named = agent.settings?.codexPath as string | undefined
  const file = named ?? onPath('codex') ?? (manifest && join(dirname(manifest), 'bin/codex.js'))
  if (!file) throw new Error(notInstalled('codex'))
  return /\.[cm]?js$/.test(file) ? [process.execPath, file] : [file]
}

async function codexSettings(program: ProviderProcess): Promise<Settings> {
  const { agent, privateDir } = program
  const [command = '', ...prefix] = codexCommand(program)
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    // The proxy is killed on a cancel.
    socket.on('error', () => {})
    // Nothing that Codex runs can come back this way.
    server.close()
    if (agent.signal.aborted) return void socket.destroy()
    const theirs = JSON.parse(readFileSync(join(privateDir, 'args.json'), 'utf8'))
    void program.start({
      command,
      args: [...prefix, ...commandLine(theirs, program)],
      env: { ...(agent.settings?.env as Record<string, string>) },
      input: socket,
      output: socket,
      isHandover: ({ closeInput }) => closeInput,
      // The provider takes a warning for a failure.
      addressee: (line) => (line.startsWith('{"type":"error"') ? 'protocol' : 'both'),
    })
  })
  agent.defer(() => server.close())
  await once(server.listen(join(privateDir, 'socket')), 'listening')
  return { logger: false, ...agent.settings, cwd: program.cwd, codexPath: program.write('proxy.cjs', PROXY) }
}
