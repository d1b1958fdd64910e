// Finding text that is a secret by its shape, or by the name in front of it. `src/secret/` has the rules.

import { withEngine } from '../engine/engine.js'
import { SECRET_HINTS } from '../generated/constants.js'

export type Span = [start: number, end: number]

/** The engine's memory never shrinks, so it gets a long text in parts. A shape must fit in their overlap. */
const PART = 1 << 16
const OVERLAP = 1 << 14
/** What stands before a hint, such as the start of a name, decides whether it is a secret. */
const LEAD = 64

let hints: RegExp | undefined

export function findShapes(text: string): Span[] {
  const spans: Span[] = []
  hints ??= new RegExp(SECRET_HINTS, 'gi')
  hints.lastIndex = 0
  for (let hint = hints.exec(text); hint; hint = hints.exec(text)) {
    const [from, until] = [Math.max(0, hint.index - LEAD), hint.index + PART]
    const offsets = withEngine((engine) => engine.secretsInText(text.slice(from, until + OVERLAP)))
    for (let at = 0; at < offsets.length; at += 2) {
      const [start, end] = [from + (offsets[at] as number), from + (offsets[at + 1] as number)]
      if (start >= hint.index && start < until + OVERLAP / 2) spans.push([start, end])
    }
    hints.lastIndex = until
  }
  return spans
}
