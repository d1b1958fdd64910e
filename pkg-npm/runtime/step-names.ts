// A misspelt step makes no calls and needs no mock, so only its name can give it away.

import { readLoopText } from '../../js-shims/fs/loop-text.js'
import { type DescribedStep, describeLoop } from '../language/files.js'

/** Throws for a name or a path that is no step of the file, or of those that it reaches. */
export function requireSteps(file: string, keys: string[]): void {
  if (keys.length === 0) return
  const names = new Set(namesOf(describeLoop(readLoopText(file), readLoopText, { path: file }).steps))
  const isStep = (part: string): boolean => names.has(part) || names.has(part.replace(/#\d+$/, ''))
  const unknown = keys.find((key) => !key.split(/(?:\[\d+\])?\//).every(isStep))
  if (unknown !== undefined) throw new Error(`${file} has no step "${unknown}"`)
}

function namesOf(steps: DescribedStep[]): string[] {
  return steps.flatMap(({ name, groups }) => [...name.split('/'), ...groups.flatMap((group) => namesOf(group.steps))])
}
