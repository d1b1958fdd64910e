// What all commands share: parsing, help and exit codes.

import { parseArgs } from 'node:util'
import { errorMessage } from '../../js-shims/util/values.js'

export const EXIT = { done: 0, failed: 1, usage: 2, suspended: 3, limit: 4 } as const

export interface Option {
  readonly type: 'string' | 'boolean'
  readonly multiple?: true
  readonly short?: string
  /** What to call its value in the help. */
  readonly value?: string
  readonly help: string
}

type Values<Options> = {
  [Name in keyof Options]?: Options[Name] extends { type: 'boolean' }
    ? boolean
    : Options[Name] extends { multiple: true }
      ? string[]
      : string
}

export interface Command<Options = Record<string, Option>> {
  readonly summary: string
  /** Such as `FILE`, `[ID]` or `FILE...`. */
  readonly operands: string
  readonly options: Options
  run(operands: string[], values: Values<Options>): Promise<number>
}

export function command<const Options extends Record<string, Option>>(definition: Command<Options>): Command {
  return definition as Command
}

export class UsageError extends Error {
  help: string

  constructor(message: string, help = '') {
    super(message)
    this.help = help
  }
}

export function wholeNumber(option: string, text: string, least: number, most: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text)
  throw new UsageError(`--${option} takes a number from ${least} to ${most}, not "${text}"`)
}

export async function runCommand(name: string, command: Command, args: string[]): Promise<number> {
  const options = { ...command.options, help: { type: 'boolean', short: 'h', help: 'Show this' } } as const
  const help = (): string => usage(name, { ...command, options })
  try {
    const { values, positionals } = parse(args, options)
    if (values.help) {
      console.log(help())
      return EXIT.done
    }
    const { operands } = command
    if (positionals.length === 0 && /^\w/.test(operands)) throw new UsageError(`${name} needs ${operands}`)
    const extra = operands.includes('...') ? undefined : positionals[operands ? 1 : 0]
    if (extra !== undefined) throw new UsageError(`unexpected argument "${extra}"`)
    return await command.run(positionals, values as Values<Command['options']>)
  } catch (error) {
    if (error instanceof UsageError) error.help = help()
    throw error
  }
}

function parse(
  args: string[],
  options: Record<string, Option>,
): { values: Record<string, unknown>; positionals: string[] } {
  try {
    return parseArgs({ args, options, allowPositionals: true })
  } catch (error) {
    throw new UsageError(errorMessage(error).replace(/\. To specify a positional.*/s, ''))
  }
}

function usage(name: string, { summary, operands, options }: Command): string {
  const rows = Object.entries(options).map(([long, { short, value = '', help }]) => {
    return `  ${`${short ? `-${short},` : '   '} --${long} ${value}`.padEnd(26)} ${help}`
  })
  return `Usage: loop-sdk ${name} ${operands} [options]\n\n${summary}\n\nOptions:\n${rows.join('\n')}`
}
