import { acceptCompletion } from '@codemirror/autocomplete'
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands'
import { foldGutter, foldKeymap } from '@codemirror/language'
import { lintKeymap } from '@codemirror/lint'
import { searchKeymap } from '@codemirror/search'
import { Compartment } from '@codemirror/state'
import { EditorView, highlightActiveLine, highlightSpecialChars, keymap, lineNumbers } from '@codemirror/view'
import type { RefObject, VNode } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import { loop } from '../../editors/codemirror/extension.js'
import { optionsOf } from './analysis.js'
import { look } from './editor-look.js'
import type { Snippet } from './share.js'

const language = new Compartment()

interface EditorProps {
  /** Its text is read once. Give the component a new key to open another. */
  snippet: Snippet
  view: RefObject<EditorView | null>
  onChange(text: string): void
}

export function Editor({ snippet, view, onChange }: EditorProps): VNode {
  const parent = useRef<HTMLDivElement>(null)
  useLayoutEffect(() => {
    const dark = matchMedia('(prefers-color-scheme: dark)')
    const scheme = new Compartment()
    const editor = new EditorView({
      parent: parent.current as HTMLElement,
      doc: snippet.text,
      extensions: [
        language.of(loop(optionsOf(snippet))),
        lineNumbers(),
        foldGutter(),
        history(),
        highlightActiveLine(),
        highlightSpecialChars(),
        // With no completion open, Tab moves on to the next control. Mod-Enter is the page's.
        keymap.of([
          { key: 'Tab', run: acceptCompletion },
          { key: 'Mod-Enter', run: () => true },
        ]),
        keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, ...foldKeymap, ...lintKeymap]),
        look,
        scheme.of(EditorView.darkTheme.of(dark.matches)),
        EditorView.contentAttributes.of({ 'aria-label': 'Loop' }),
        EditorView.updateListener.of(({ docChanged, state }) => docChanged && onChange(state.doc.toString())),
      ],
    })
    dark.onchange = () => editor.dispatch({ effects: scheme.reconfigure(EditorView.darkTheme.of(dark.matches)) })
    view.current = editor
    return () => {
      dark.onchange = null
      editor.destroy()
    }
  }, [])
  useLayoutEffect(
    () => view.current?.dispatch({ effects: language.reconfigure(loop(optionsOf(snippet))) }),
    [snippet.vars],
  )
  return <div class="editor" ref={parent} />
}

/** Puts the cursor at a place. The text may have become shorter since the place was found. */
export function goTo(view: EditorView, line: number, column = 1): void {
  const { from, to } = view.state.doc.line(Math.min(line, view.state.doc.lines))
  const anchor = Math.min(from + column - 1, to)
  view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: 'center' }) })
  view.focus()
}
