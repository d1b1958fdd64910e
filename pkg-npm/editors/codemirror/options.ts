import type { TextOptions, TextRange } from '../../language/editor.js'

/** The options of `check`, and what to do with a definition in another file. */
export type LoopOptions = TextOptions & {
  onOpenFile?(file: string, range: TextRange): void
}

export const isOwnFile = (file: string, { path = '' }: LoopOptions): boolean => file === path

/** The engine and CodeMirror both count UTF-16 units. */
export const span = ({ start, end }: TextRange): { from: number; to: number } => ({
  from: start.offset,
  to: end.offset,
})
