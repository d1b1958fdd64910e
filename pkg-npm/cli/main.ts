#!/usr/bin/env node

import { errorMessage } from '../../js-shims/values.js'
import { type Command, EXIT, runCommand, UsageError } from './command.js'
import { run } from './run.js'
import { validate } from './validate.js'

declare const PACKAGE_VERSION: string

const COMMANDS: Record<string, Command> = { run, validate }

function overview(): string {
  const commands = Object.entries(COMMANDS).map(([name, { summary }]) => `  ${name.padEnd(10)} ${summary}`)
  return `Usage: loop-sdk <command> [options]

Runs coding agents unattended, from .loop files.

Commands:
${commands.join('\n')}

Options:
  -h, --help     Show this, or a command's options
  -v, --version  Show the version

Exit codes: 0 done, 1 failed or invalid, 2 bad usage, 4 a limit was reached, 130 and 143 stopped by a signal`
}

async function main([name, ...args]: string[]): Promise<number> {
  if (name === undefined) throw new UsageError('a command is needed', overview())
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined
  if (command) return runCommand(name, command, args)
  if (name === 'help' && args[0]) return main([args[0], '--help'])
  if (['-h', '--help', 'help'].includes(name)) console.log(overview())
  else if (['-v', '--version'].includes(name)) console.log(PACKAGE_VERSION)
  else throw new UsageError(`unknown command "${name}"`, overview())
  return EXIT.done
}

// A reader that goes away, as `| head` does, must not stop a run that is spending money.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') process.exitCode ||= EXIT.failed
  })
}

const code = await main(process.argv.slice(2)).catch((error: unknown) => {
  console.error(`error: ${errorMessage(error)}`)
  if (!(error instanceof UsageError)) return EXIT.failed
  console.error(`\n${error.help}`)
  return EXIT.usage
})

// Exits once the output is flushed, even if a custom action left a socket or a timer open.
process.stderr.write('', () => process.stdout.write('', () => process.exit(code || process.exitCode)))
