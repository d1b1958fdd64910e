import { formatWithOptions } from 'node:util'
import { usesColor } from './format.js'

/**
 * Prints to stdout. In a pipe, a line is indented unless its first three characters are ASCII: Node 20's test runner
 * shares that pipe, and dies if the third byte after a message of its own is above 127.
 */
export function printLine(message: unknown, data?: unknown): void {
  const parts = data === undefined ? [message] : ['%s', message, data]
  const text = formatWithOptions({ colors: usesColor(process.stdout) }, ...parts)
  console.log(process.stdout.isTTY ? text : text.replaceAll(/^(?=.{0,2}\P{ASCII})/gmu, '   '))
}
