// Reading and converting flows.

import { withEngine } from '../../js-shims/engine/engine.js'
import type { ConvertedFlow } from '../../js-shims/generated/engine.js'
import type { FlowDefinition } from './flows-types.js'

export { isFlowPath } from './source.js'

/** Throws with every problem in the text, each with its line and column. */
export function parseFlowContent({ content }: { content: string }): FlowDefinition {
  if (typeof content !== 'string') throw new TypeError('parseFlowContent needs { content }, the text of a flow')
  return withEngine((engine) => engine.parseFlow(content))
}

/** A flow's text as that of a `.loop` file. Throws for a flow that no loop can stand for. */
export function convertFlow(text: string): ConvertedFlow {
  return withEngine((engine) => engine.convertFlow(text))
}
