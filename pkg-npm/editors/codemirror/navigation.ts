// Go to definition, rename and folding.

import { codeFolding, foldService } from '@codemirror/language'
import type { Extension, Text } from '@codemirror/state'
import { EditorView, keymap, showDialog } from '@codemirror/view'
import { definition, type OutlineItem, outline, rename, renameTarget } from '../../language/editor.js'
import { isOwnFile, type LoopOptions, span } from './options.js'

export function navigation(options: LoopOptions): Extension {
  function goToDefinition(view: EditorView, at: number | null): boolean {
    const found = at === null ? null : definition(view.state.doc.toString(), at, options)
    if (!found) return false
    if (isOwnFile(found.file, options)) {
      const { from, to } = span(found.range)
      view.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true, userEvent: 'select' })
      view.focus()
    } else options.onOpenFile?.(found.file, found.range)
    return true
  }

  /** Asks again, with the reason, until the name is accepted or the dialog is closed. */
  async function askForName(view: EditorView, at: number, value: string, label: string): Promise<void> {
    const { doc } = view.state
    const input = { name: 'name', value, autocomplete: 'off', spellcheck: 'false' }
    const { close, result } = showDialog(view, { label, input, submitLabel: 'Rename', focus: true, top: true })
    const form = await result
    view.dispatch({ effects: close })
    if (!form) return view.focus()
    const name = String(new FormData(form).get('name'))
    // The text was edited behind the dialog, so `at` may now be in another name.
    if (view.state.doc !== doc) return startRename(view) ? undefined : view.focus()
    try {
      const edits = rename(doc.toString(), at, name, options)
      const changes = edits.map(({ range, text }) => ({ ...span(range), insert: text }))
      view.dispatch({ changes, userEvent: 'input.rename' })
      view.focus()
    } catch (error) {
      await askForName(view, at, name, `${(error as Error).message}. New name`)
    }
  }

  function startRename(view: EditorView): boolean {
    const { doc, selection, readOnly } = view.state
    const target = readOnly ? null : renameTarget(doc.toString(), selection.main.head, options)
    if (!target) return false
    const { from, to } = span(target)
    void askForName(view, selection.main.head, doc.sliceString(from, to), 'New name')
    return true
  }

  return [
    keymap.of([
      { key: 'F12', run: (view) => goToDefinition(view, view.state.selection.main.head) },
      { key: 'F2', run: startRename },
    ]),
    EditorView.domEventHandlers({
      mousedown: (event, view) =>
        event.button === 0 && (event.metaKey || event.ctrlKey) && goToDefinition(view, view.posAtCoords(event)),
    }),
  ]
}

export function folding(options: LoopOptions): Extension {
  /** For each line on which a step starts, where the step ends. */
  function stepEnds(doc: Text): Map<number, number> {
    const text = doc.toString()
    const ends = new Map<number, number>()
    const add = (steps: OutlineItem[]): void => {
      for (const { range, children } of steps) {
        const { from, to } = span(range)
        add(children)
        ends.set(doc.lineAt(from).from, from + text.slice(from, to).trimEnd().length)
      }
    }
    add(outline(text, options))
    return ends
  }

  // The gutter asks once for each line on screen.
  const known = new WeakMap<Text, Map<number, number>>()
  return [
    codeFolding(),
    foldService.of(({ doc }, lineStart, lineEnd) => {
      const ends = known.get(doc) ?? stepEnds(doc)
      known.set(doc, ends)
      const end = ends.get(lineStart) ?? 0
      return end > lineEnd ? { from: lineEnd, to: end } : null
    }),
  ]
}
