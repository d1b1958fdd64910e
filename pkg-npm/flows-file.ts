// Reading flows.

import { withEngine } from '../js-shims/engine.js'
import { readLoopText } from '../js-shims/loop-text.js'
import type { FlowDefinition } from './flows-types.js'

export function isFlowPath(path: string): boolean {
  return /\.jsonc?$/i.test(path)
}

/** Throws with every problem in the text, each with its line and column. */
export function parseFlowContent({ content }: { content: string }): FlowDefinition {
  if (typeof content !== 'string') throw new TypeError('parseFlowContent needs { content }, the text of a flow')
  return withEngine((engine) => engine.parseFlow(content))
}

export async function parseFlowFile({ filePath }: { filePath: string }): Promise<FlowDefinition> {
  if (typeof filePath !== 'string') throw new TypeError('parseFlowFile needs { filePath }')
  return parseFlowContent({ content: readLoopText(filePath) })
}
