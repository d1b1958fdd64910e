// What an editor asks about a text. An offset counts UTF-16 code units from 0, as a JS string's index does.

import { withEngine } from '../../js-shims/engine/engine.js'
import type {
  Completion,
  FileDiagnostic,
  FixResult,
  Hover,
  Location,
  OutlineItem,
  TextEdit,
  TextRange,
  Token,
} from '../../js-shims/generated/engine.js'
import { asText, sourceOf, type TextOptions } from './source.js'

export type { Position, QuickFix, TokenKind } from '../../js-shims/generated/engine.js'
export type {
  Completion,
  FileDiagnostic,
  FixResult,
  Hover,
  Location,
  OutlineItem,
  TextEdit,
  TextOptions,
  TextRange,
  Token,
}

export interface Completions {
  /** The word that an item replaces. */
  range: TextRange
  /** The likeliest first. */
  items: Completion[]
}

/** Every problem in the text and in the files that it reaches. No text makes it throw. */
export function check(text: string, options?: TextOptions): FileDiagnostic[] {
  return withEngine((engine) => engine.check(sourceOf(text, options)))
}

/** The text with every fix applied. */
export function fix(text: string, options?: TextOptions): FixResult {
  return withEngine((engine) => engine.fix(sourceOf(text, options)))
}

/** The actions, fields, values or refs that can stand at the offset. They are not filtered by what has been typed. */
export function complete(text: string, offset: number, options?: TextOptions): Completions {
  const items: Completion[] = []
  const range = withEngine((engine) =>
    engine.complete(sourceOf(text, options), offset, {
      add: (label, kind, help, text = label) => items.push({ label, kind, help, text }),
    }),
  )
  return { range, items }
}

export function hover(text: string, offset: number, options?: TextOptions): Hover | null {
  return withEngine((engine) => engine.hover(sourceOf(text, options), offset))
}

/** Where the name at the offset gets its value, or the file that a `loop:` names. */
export function definition(text: string, offset: number, options?: TextOptions): Location | null {
  return withEngine((engine) => engine.definition(sourceOf(text, options), offset))
}

/** The name that `rename` would change. */
export function renameTarget(text: string, offset: number, options?: TextOptions): TextRange | null {
  return withEngine((engine) => engine.renameTarget(sourceOf(text, options), offset))
}

/** The edits that rename a step, key or var with its refs. Throws, saying why, if the loop's meaning could change. */
export function rename(text: string, offset: number, name: string, options?: TextOptions): TextEdit[] {
  return withEngine((engine) => engine.rename(sourceOf(text, options), offset, String(name)))
}

export function outline(text: string, options?: TextOptions): OutlineItem[] {
  return withEngine((engine) => engine.outline(sourceOf(text, options)))
}

/** In order, and each within one line. */
export function highlight(text: string): Token[] {
  return withEngine((engine) => engine.highlight(asText(text)))
}
