// Completion and hover.

import { autocompletion, type CompletionSource } from '@codemirror/autocomplete'
import { EditorState, type Extension } from '@codemirror/state'
import { hoverTooltip } from '@codemirror/view'
import { complete, hover } from '../../language/editor.js'
import { type LoopOptions, span } from './options.js'

const ICONS = { action: 'function', field: 'property', value: 'enum', ref: 'variable' } as const

function element(tag: string, ...children: (string | Node)[]): HTMLElement {
  const node = document.createElement(tag)
  node.append(...children)
  return node
}

/** Help is plain text with `code` spans. It can quote the file, so it is never parsed as HTML. */
function helpBox(text: string, title?: string): HTMLElement {
  const parts = text.split('`').map((part, index) => (index % 2 ? element('code', part) : part))
  const box = element('div', title ? element('strong', title) : '', ...parts)
  box.className = 'cm-loop-help'
  return box
}

export function completion(options: LoopOptions): Extension {
  const source: CompletionSource = ({ state, pos }) => {
    const { range, items } = complete(state.doc.toString(), pos, options)
    const { from, to } = span(range)
    if (items.length === 0) return null
    return {
      from,
      to,
      options: items.map(({ label, kind, help, text }) => ({
        label,
        type: ICONS[kind],
        apply: text,
        ...(help && { info: () => helpBox(help) }),
      })),
    }
  }
  return [autocompletion(), EditorState.languageData.of(() => [{ autocomplete: source }])]
}

export function hovering(options: LoopOptions): Extension {
  return hoverTooltip(
    ({ state }, at) => {
      const found = hover(state.doc.toString(), at, options)
      if (!found) return null
      const { from, to } = span(found.range)
      return { pos: from, end: to, create: () => ({ dom: helpBox(found.text, found.title) }) }
    },
    { hideOnChange: true },
  )
}
