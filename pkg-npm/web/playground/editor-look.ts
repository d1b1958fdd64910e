import type { Extension } from '@codemirror/state'
import { Decoration, EditorView } from '@codemirror/view'

const CONTROL = { padding: '3px 10px', border: '1px solid var(--border)', borderRadius: '6px', fontSize: '13px' }
const underline = (colour: string): Record<string, string> => ({
  backgroundImage: 'none',
  textDecoration: `underline wavy ${colour} 1px`,
  textDecorationSkipInk: 'none',
  textUnderlineOffset: '3px',
})

const theme = EditorView.theme({
  '&': { height: '100%', fontSize: '13px' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { fontFamily: 'var(--mono)', lineHeight: '1.55' },
  '.cm-content': { padding: '10px 0' },
  '.cm-line': { paddingLeft: 'calc(6px + var(--hang))', textIndent: 'calc(-1 * var(--hang))' },
  '.cm-gutters': { paddingLeft: '6px', border: 'none', background: 'var(--surface)', color: 'var(--muted)' },
  '.cm-activeLine': { background: 'color-mix(in srgb, var(--accent) 6%, transparent)' },
  '.cm-searchMatch': { background: 'color-mix(in srgb, var(--warn) 25%, transparent)' },
  '.cm-searchMatch-selected': { outline: '1px solid var(--warn)' },
  '.cm-foldPlaceholder': { padding: '0 6px', border: 'none', background: 'var(--border)', color: 'var(--text)' },

  '.cm-tooltip, .cm-panels': { background: 'var(--raised)', color: 'var(--text)', borderColor: 'var(--border)' },
  '.cm-tooltip': {
    maxWidth: 'min(44em, 92vw)',
    border: '1px solid var(--line)',
    borderRadius: '6px',
    boxShadow: '0 6px 20px #0003',
  },
  '.cm-tooltip.cm-tooltip-autocomplete > ul': { padding: '4px', fontFamily: 'var(--mono)', maxHeight: '16em' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul > li': { padding: '3px 8px', borderRadius: '4px' },
  '.cm-tooltip-autocomplete ul li[aria-selected]': { background: 'var(--accent)', color: 'var(--on-accent)' },
  '.cm-completionIcon': { display: 'none' },
  '.cm-completionMatchedText': { fontWeight: 'bold', textDecoration: 'none' },

  '.cm-lintRange-error': underline('var(--bad)'),
  '.cm-lintRange-warning': underline('var(--warn)'),
  '.cm-diagnostic': { padding: '6px 10px', borderRadius: '5px' },
  '.cm-diagnostic-error': { borderLeft: '4px solid var(--bad)' },
  '.cm-diagnostic-warning': { borderLeft: '4px solid var(--warn)' },
  '.cm-diagnosticAction': { padding: '2px 8px', background: 'var(--accent)', color: 'var(--on-accent)' },
  '.cm-diagnosticSource': { color: 'var(--muted)', font: '12px var(--mono)', opacity: '1' },

  '.cm-dialog, .cm-panel.cm-search': { padding: '8px 28px 8px 14px' },
  '.cm-dialog label': { fontSize: '13px' },
  '.cm-dialog-close, .cm-panel.cm-search [name=close]': { top: '10px', right: '10px', color: 'var(--muted)' },
  '.cm-textfield': { ...CONTROL, margin: '2px 6px 2px 0', background: 'var(--surface)', outlineOffset: '-1px' },
  '.cm-button': { ...CONTROL, background: 'var(--surface)', fontWeight: '600' },
})

/** A wrapped line goes on under its own text. At the margin, it would look like another YAML key. */
const hangingIndent = EditorView.decorations.of(({ state: { doc }, viewport }) => {
  const lines = []
  for (let number = doc.lineAt(viewport.from).number; number <= doc.lineAt(viewport.to).number; number++) {
    const { from, text } = doc.line(number)
    const indent = text.search(/[^ -]|$/) + (/^[ -]*\w+: /.test(text) ? 2 : 0)
    lines.push(Decoration.line({ attributes: { style: `--hang: ${Math.min(indent, 16)}ch` } }).range(from))
  }
  return Decoration.set(lines)
})

export const look: Extension = [theme, EditorView.lineWrapping, hangingIndent]
