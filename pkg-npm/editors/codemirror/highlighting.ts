import { type Extension, StateField } from '@codemirror/state'
import { Decoration, EditorView } from '@codemirror/view'
import { highlight } from '../../language/editor.js'

const tokens = StateField.define({
  create: (state) => highlight(state.doc.toString()),
  update: (old, { docChanged, newDoc }) => (docChanged ? highlight(newDoc.toString()) : old),
})

// A function of the view, so that only what is on screen gets decorations.
const marks = EditorView.decorations.of(({ state, viewport }) =>
  Decoration.set(
    state
      .field(tokens)
      .filter(({ from, to }) => from < to && to > viewport.from && from < viewport.to)
      .map(({ from, to, kind }) => Decoration.mark({ class: `cm-loop-${kind}` }).range(from, to)),
  ),
)

export const highlighting: Extension = [tokens, marks]
