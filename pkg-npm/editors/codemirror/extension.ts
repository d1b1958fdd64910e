// `loop-sdk/codemirror`: the engine's editor answers as a CodeMirror 6 extension. It knows nothing of the format.

import type { Extension } from '@codemirror/state'
import { completion, hovering } from './assist.js'
import { diagnostics } from './diagnostics.js'
import { highlighting } from './highlighting.js'
import { folding, navigation } from './navigation.js'
import type { LoopOptions } from './options.js'
import { theme } from './theme.js'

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
