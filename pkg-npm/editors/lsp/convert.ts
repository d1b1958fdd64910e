// The engine's answers in the protocol's shapes. The numbers are the protocol's own.

import type { CompletionItem, Diagnostic, DocumentSymbol, Range } from 'vscode-languageserver'
import type { Completion, FileDiagnostic, OutlineItem, TextRange, TokenKind } from '../../language/editor.js'

export const TOKEN_TYPES: Record<TokenKind, string> = {
  heading: 'function',
  field: 'property',
  action: 'keyword',
  ref: 'variable',
  string: 'string',
  literal: 'number',
  comment: 'comment',
  punctuation: 'operator',
}

const ITEM_KINDS = { action: 3, field: 5, ref: 6, value: 12 } as const

export function toRange({ start, end }: TextRange): Range {
  return {
    start: { line: start.line - 1, character: start.column - 1 },
    end: { line: end.line - 1, character: end.column - 1 },
  }
}

export function diagnostic({ range, severity, code, message }: FileDiagnostic): Diagnostic {
  return { range: toRange(range), severity: severity === 'error' ? 1 : 2, code, source: 'loop-sdk', message }
}

export function completionItem(
  { label, kind, help, text }: Completion,
  index: number,
  range: TextRange,
): CompletionItem {
  const textEdit = { range: toRange(range), newText: text }
  return { label, kind: ITEM_KINDS[kind], detail: help, sortText: String(index).padStart(7, '0'), textEdit }
}

export function symbol({ name, action, range, nameRange, children }: OutlineItem): DocumentSymbol {
  const places = { range: toRange(range), selectionRange: toRange(nameRange) }
  return { name, detail: action, kind: 12, ...places, children: children.map(symbol) }
}
