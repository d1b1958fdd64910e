import type { Extension } from '@codemirror/state'
import { EditorView } from '@codemirror/view'

/** On a light background, and on a dark one. */
const COLOURS = {
  heading: ['#4f3cc9', '#b3a6ff'],
  field: ['#0b63b0', '#7cbcf7'],
  action: ['#a3218e', '#f29ae0'],
  ref: ['#a34a00', '#ffb86b'],
  string: ['#17703f', '#8fdba8'],
  literal: ['#0a6e78', '#6fd8df'],
  comment: ['#666c7a', '#949bad'],
  punctuation: ['#666c7a', '#949bad'],
}

export const theme: Extension = EditorView.baseTheme({
  ...Object.fromEntries(
    Object.entries(COLOURS).flatMap(([kind, [light, dark]]) => [
      [`&light .cm-loop-${kind}`, { color: light }],
      [`&dark .cm-loop-${kind}`, { color: dark }],
    ]),
  ),
  '.cm-loop-heading': { fontWeight: 'bold' },
  '.cm-loop-help': { maxWidth: '32em', padding: '4px 8px', whiteSpace: 'pre-wrap', overflowWrap: 'anywhere' },
  '.cm-loop-help strong': { display: 'block' },
})
