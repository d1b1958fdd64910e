import { maskAnywhere } from '../../js-shims/secrets/secrets.js'
import { errorMessage } from '../../js-shims/util/values.js'
import { printError } from '../runtime/progress/print-line.js'
import { type Command, EXIT, runCommand, UsageError } from './command.js'

declare const PACKAGE_VERSION: string

/** Each is loaded only when it is used. */
const COMMANDS: Record<string, () => Promise<Command>> = {
  run: async () => (await import('./run.js')).run,
  validate: async () => (await import('./validate.js')).validate,
  describe: async () => (await import('./describe.js')).describe,
  graph: async () => (await import('./describe.js')).graph,
  test: async () => (await import('./test.js')).test,
  init: async () => (await import('./init.js')).init,
  resume: async () => (await import('./resume.js')).resume,
  approve: async () => (await import('./resume.js')).approve,
  runs: async () => (await import('./runs.js')).runs,
  show: async () => (await import('./show.js')).show,
  prune: async () => (await import('./prune.js')).prune,
  playground: async () => (await import('./playground.js')).playground,
  cancel: async () => (await import('./temporal.js')).cancel,
  worker: async () => (await import('./temporal.js')).worker,
  serve: async () => (await import('./serve.js')).serve,
  token: async () => (await import('./token.js')).token,
  generate: async () => (await import('./generate.js')).generate,
  convert: async () => (await import('./convert.js')).convert,
  lsp: async () => (await import('./lsp.js')).lsp,
  install: async () => (await import('./install.js')).install,
  doctor: async () => (await import('./doctor.js')).doctor,
}

async function overview(): Promise<string> {
  const rows = Object.entries(COMMANDS).map(async ([name, load]) => `  ${name.padEnd(10)} ${(await load()).summary}`)
  const commands = await Promise.all(rows)
  return `Usage: loop-sdk <command> [options]
       loop-sdk -p [PROMPT] [options]

Runs coding agents unattended, from .loop files.

Commands:
${commands.join('\n')}

Options:
  -p, --print    Run one prompt in this directory, and print the answer
  -h, --help     Show this, or a command's options
  -v, --version  Show the version

Exit codes: 0 done, 1 failed or invalid, 2 bad usage, 3 suspended, 4 a limit was reached, 130 and 143 stopped by a signal`
}

async function main([name, ...args]: string[]): Promise<number> {
  if (name === undefined) throw new UsageError('a command is needed', await overview())
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined
  if (command) return runCommand(name, await command(), args)
  if (name.startsWith('-') && [name, ...args].some((arg) => arg === '--print' || /^-y?py?$/.test(arg))) {
    return runCommand('-p', (await import('./print.js')).print, [name, ...args])
  }
  if (name === 'help' && args[0]) return main([args[0], '--help'])
  if (['-h', '--help', 'help'].includes(name)) console.log(await overview())
  else if (['-v', '--version'].includes(name)) console.log(PACKAGE_VERSION)
  else throw new UsageError(`unknown command "${name}"`, await overview())
  return EXIT.done
}

// A reader that goes away, as `| head` does, must not stop a run that is spending money.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') process.exitCode ||= EXIT.failed
  })
}

function report(error: unknown): number {
  printError(`error: ${maskAnywhere(errorMessage(error))}`)
  if (!(error instanceof UsageError)) return EXIT.failed
  console.error(`\n${error.help}`)
  return EXIT.usage
}

/** Exits once the output is flushed, even if a custom action left a socket or a timer open. */
function exit(code: number): void {
  process.stderr.write('', () => process.stdout.write('', () => process.exit(code || process.exitCode)))
}

// Node exits when nothing is left to wait for, as when a custom action's promise never settles.
process.on('beforeExit', () => exit(report(new Error('a step is waiting for something that can no longer happen'))))

void main(process.argv.slice(2)).catch(report).then(exit)
