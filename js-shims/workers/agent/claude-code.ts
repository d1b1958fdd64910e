// Has ai-sdk-provider-claude-code use a `claude` that we run. It puts a word before the prompt, so the prompt is never
// a slash command.

import { EventEmitter } from 'node:events'
import { PassThrough } from 'node:stream'
import type { PrivateFile } from '../../generated/engine.js'
import { mergeSettings } from '../sign-in.js'
import { onPath, type ProgramProvider, type ProviderProcess, type SpawnRequest } from './provider-process.js'
import type { Settings } from './sdk.js'

/** This provider would put a system prompt into the user's message, so claude gets it as an argument. */
export const CLAUDE_CODE: ProgramProvider = { settings: claudeSettings, takesSystem: false }

/** What the provider takes for the process. */
class FakeChildProcess extends EventEmitter {
  readonly stdin = new PassThrough()
  readonly stdout = new PassThrough()
  readonly killed = false
  exitCode: number | null = null

  /** The agent's signal ends the real one. */
  kill(): boolean {
    return true
  }

  exit(): void {
    this.exitCode = 0
    this.emit('exit', 0, null)
  }
}

/** A control message belongs to whichever of the two began that exchange. */
const addressee: SpawnRequest['addressee'] = (line) => {
  if (!line.startsWith('{"type":"control_')) return 'both'
  const { request, response } = JSON.parse(line)
  const isOurs = request?.callback_id === 'allowlist' || ['initialize', 'mcp'].includes(response?.request_id)
  return isOurs ? 'protocol' : 'provider'
}

/** The provider's arguments, then ours, which win. */
function commandLine(theirs: string[], program: ProviderProcess): string[] {
  const { launch, agent } = program
  const { path, text } = launch.settings as PrivateFile
  const merged = mergeSettings(text, theirs, program.cwd)
  program.write(path, program.keepsPermissions ? merged.text : text)
  const args = merged.args.map((arg, index, all) => {
    const isSecret = all[index - 1] === '--mcp-config' && arg.startsWith('{')
    return isSecret ? program.write(`mcp-${index}.json`, arg, true) : arg
  })
  if (program.keepsPermissions) {
    args.push('--settings', path)
    if (launch.mcpConfig) args.push('--mcp-config', launch.mcpConfig.path, '--allowedTools', 'mcp__browser')
  } else {
    args.push(...launch.args)
  }
  if (agent.job.system) args.push('--append-system-prompt-file', program.write('system.txt', agent.job.system))
  return args
}

function claudeSettings(program: ProviderProcess): Settings {
  const { job, settings } = program.agent
  function spawnClaudeCodeProcess({
    command,
    args,
    env,
  }: Pick<SpawnRequest, 'command' | 'args' | 'env'>): FakeChildProcess {
    const child = new FakeChildProcess()
    const ended = program.start({
      command,
      args: commandLine(args, program),
      env: job.authoredMentions ? env : { ...env, CLAUDE_CODE_DISABLE_ATTACHMENTS: '1' },
      input: child.stdin,
      output: child.stdout,
      isHandover: ({ input }) => input.startsWith('{"type":"user"'),
      addressee,
    })
    void ended.then(() => child.exit())
    return child
  }
  return {
    logger: false,
    // Without one, the provider brings its own.
    pathToClaudeCodeExecutable: onPath('claude'),
    strictMcpConfig: true,
    ...settings,
    // The provider refuses a `maxTurns` of over 100.
    sdkOptions: { maxTurns: settings?.maxTurns ?? job.maxTurns, ...(settings?.sdkOptions as Settings) },
    cwd: program.cwd,
    streamingInput: 'always',
    spawnClaudeCodeProcess,
  }
}
