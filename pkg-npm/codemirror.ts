// `loop-sdk/codemirror`: the engine's editor answers as a CodeMirror 6 extension. It knows nothing of the format.

import type { Extension } from '@codemirror/state'
import { completion, hovering } from './codemirror/assist.js'
import { diagnostics } from './codemirror/diagnostics.js'
import { highlighting } from './codemirror/highlighting.js'
import { folding, navigation } from './codemirror/navigation.js'
import type { LoopOptions } from './codemirror/options.js'
import { theme } from './codemirror/theme.js'

export type { LoopOptions }

/** Highlighting, diagnostics with fixes, completion, hover, go to definition, rename and folding for a loop. */
export function loop(options: LoopOptions = {}): Extension {
  return [
    theme,
    highlighting,
    diagnostics(options),
    completion(options),
    hovering(options),
    navigation(options),
    folding(options),
  ]
}
