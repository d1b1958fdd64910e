import { type Diagnostic, linter } from '@codemirror/lint'
import type { Extension } from '@codemirror/state'
import { type EditorView, keymap } from '@codemirror/view'
import { check } from '../../language/editor.js'
import { isOwnFile, type LoopOptions, span } from './options.js'

export function diagnostics(options: LoopOptions): Extension {
  /** It checks again, because the text may have changed since a diagnostic was shown. */
  function fixAt(view: EditorView, at: number, title?: string): boolean {
    const found = check(view.state.doc.toString(), options).find(({ file, range, fix }) => {
      const { from, to } = span(range)
      return fix && (title ?? fix.title) === fix.title && isOwnFile(file, options) && from <= at && at <= to
    })
    if (!found?.fix || view.state.readOnly) return false
    view.dispatch({ changes: { ...span(found.fix.range), insert: found.fix.text }, userEvent: 'input.fix' })
    view.focus()
    return true
  }

  const lint = ({ state }: EditorView): Diagnostic[] =>
    check(state.doc.toString(), options).map(({ file, code, severity, message, range, fix }) => {
      const shared = { severity, source: code }
      if (!isOwnFile(file, options))
        return { ...shared, from: 0, to: 0, message: `${file}:${range.start.line}: ${message}` }
      const actions = fix && [{ name: fix.title, apply: (view: EditorView, at: number) => fixAt(view, at, fix.title) }]
      return { ...shared, ...span(range), message, actions: actions ?? [] }
    })

  return [
    linter(lint, { delay: 150 }),
    keymap.of([{ key: 'Mod-.', run: (view) => fixAt(view, view.state.selection.main.head) }]),
  ]
}
