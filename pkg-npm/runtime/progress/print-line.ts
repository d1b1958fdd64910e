import { formatWithOptions } from 'node:util'
import { usesColor } from './format.js'

/** Prints text for people to stdout. */
export function printLine(message: unknown, data?: unknown): void {
  const parts = data === undefined ? [message] : ['%s', message, data]
  console.log(forStream(process.stdout, formatWithOptions({ colors: usesColor(process.stdout) }, ...parts)))
}

/** The same for stderr, which `2>&1` puts in the same pipe. */
export function printError(text: string): void {
  console.error(forStream(process.stderr, text))
}

/**
 * In a pipe, a line is indented unless its first three characters are ASCII: Node 20's test runner shares that pipe,
 * and dies if the third byte after a message of its own is above 127.
 */
function forStream(stream: NodeJS.WriteStream, text: string): string {
  return stream.isTTY ? text : text.replaceAll(/^(?=.{0,2}\P{ASCII})/gmu, '   ')
}
