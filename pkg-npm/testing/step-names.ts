// A misspelt step makes no calls and needs no mock, so only its name can give it away.

import { existsSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { readLoopText } from '../../js-shims/loop-text.js'
import { isMap } from '../../js-shims/values.js'
import { parseLoopFile } from '../files.js'
import { isFlowPath, parseFlowContent } from '../flows-file.js'

/** Throws for a name or a path that is no step of the file, or of those that it reaches. */
export function requireSteps(file: string, keys: string[]): void {
  if (keys.length === 0) return
  const names = stepNames(file)
  const isStep = (part: string): boolean => names.has(part) || names.has(part.replace(/#\d+$/, ''))
  const unknown = keys.find((key) => !key.split(/(?:\[\d+\])?\//).every(isStep))
  if (unknown !== undefined) throw new Error(`${file} has no step "${unknown}"`)
}

function stepNames(entry: string): Set<string> {
  const [names, files] = [new Set<string>(), new Set([entry])]
  const visit = (file: string, steps: unknown): void => {
    for (const step of Array.isArray(steps) ? steps.filter(isMap) : []) {
      for (const part of String(step.name).split('/')) names.add(part)
      const reached = typeof step.loop === 'string' ? resolve(dirname(file), step.loop) : undefined
      if (reached && existsSync(reached)) files.add(reached)
      for (const inside of [step.steps, step.then, step.else]) visit(file, inside)
    }
  }
  for (const file of files) {
    const content = readLoopText(file)
    visit(file, (isFlowPath(file) ? parseFlowContent({ content }) : parseLoopFile(content)).steps)
  }
  return names
}
