// The language server. The engine has every answer; this turns requests into questions for it.

import { resolve } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import type { ServerCapabilities } from 'vscode-languageserver'
import type { TextDocument } from 'vscode-languageserver-textdocument'
import { readLoopText } from '../../../js-shims/fs/loop-text.js'
import { errorMessage } from '../../../js-shims/util/values.js'
import * as editor from '../../language/editor.js'
import { refuseShared } from './callers.js'
import { completionItem, diagnostic, symbol, TOKEN_TYPES, toRange } from './convert.js'

declare const PACKAGE_VERSION: string

/** A burst of keystrokes gets one check. */
const CHECK_DELAY_MS = 30

const CAPABILITIES: ServerCapabilities = {
  textDocumentSync: { openClose: true, change: 2, save: true },
  completionProvider: { triggerCharacters: ['{', '.', '['] },
  hoverProvider: true,
  definitionProvider: true,
  renameProvider: { prepareProvider: true },
  codeActionProvider: { codeActionKinds: ['quickfix'] },
  documentSymbolProvider: true,
  semanticTokensProvider: { full: true, legend: { tokenTypes: Object.values(TOKEN_TYPES), tokenModifiers: [] } },
}

export async function serveEditor(customActions: string[]): Promise<void> {
  const lsp = await import('vscode-languageserver/node')
  const connection = lsp.createConnection(process.stdin, process.stdout)
  const documents = new lsp.TextDocuments((await import('vscode-languageserver-textdocument')).TextDocument)

  const pathOf = ({ uri }: TextDocument): string => (uri.startsWith('file:') ? fileURLToPath(uri) : '')
  const opened = (path: string): TextDocument | undefined => documents.all().find((it) => pathOf(it) === resolve(path))
  /** What is open counts as it stands, saved or not. */
  const read = (path: string): string => opened(path)?.getText() ?? readLoopText(path)
  /** A file that has no path yet has no neighbours. */
  const optionsOf = (document: TextDocument): editor.TextOptions & { path: string } => {
    const path = pathOf(document)
    return { path, customActions, ...(path && { files: read }) }
  }
  const problemsOf = (document: TextDocument): editor.FileDiagnostic[] => {
    const options = optionsOf(document)
    return editor.check(document.getText(), options).filter(({ file }) => file === options.path)
  }
  /** Answers a request about an open document. */
  const about =
    <Params extends { textDocument: { uri: string } }, Answer>(
      answer: (document: TextDocument, params: Params) => Answer,
    ) =>
    (params: Params): Answer | null => {
      const document = documents.get(params.textDocument.uri)
      return document ? answer(document, params) : null
    }
  const ask = <Answer>(
    question: (text: string, offset: number, options: editor.TextOptions) => Answer,
    document: TextDocument,
    position: { line: number; character: number },
  ): Answer => question(document.getText(), document.offsetAt(position), optionsOf(document))

  let timer: ReturnType<typeof setTimeout> | undefined
  // Every open file is checked, as one may run the one that changed.
  const checkSoon = (): void => {
    clearTimeout(timer)
    timer = setTimeout(() => {
      for (const it of documents.all()) {
        void connection.sendDiagnostics({
          uri: it.uri,
          version: it.version,
          diagnostics: problemsOf(it).map(diagnostic),
        })
      }
    }, CHECK_DELAY_MS)
  }
  documents.onDidChangeContent(checkSoon)
  documents.onDidSave(checkSoon)
  documents.onDidClose(({ document }) => {
    void connection.sendDiagnostics({ uri: document.uri, diagnostics: [] })
    checkSoon()
  })

  connection.onInitialize(({ initializationOptions }) => {
    customActions.push(...[initializationOptions?.customActions ?? []].flat())
    return { capabilities: CAPABILITIES, serverInfo: { name: 'loop-sdk', version: PACKAGE_VERSION } }
  })
  connection.onCompletion(
    about((document, { position }) => {
      const { range, items } = ask(editor.complete, document, position)
      return items.map((item, index) => completionItem(item, index, range))
    }),
  )
  connection.onHover(
    about((document, { position }) => {
      const hover = ask(editor.hover, document, position)
      return (
        hover && {
          range: toRange(hover.range),
          contents: { kind: 'plaintext', value: `${hover.title}\n\n${hover.text}` },
        }
      )
    }),
  )
  connection.onDefinition(
    about((document, { position }) => {
      const place = ask(editor.definition, document, position)
      const uri = place && place.file !== pathOf(document) ? pathToFileURL(place.file).href : document.uri
      return place && { uri, range: toRange(place.range) }
    }),
  )
  connection.onPrepareRename(
    about((document, { position }) => {
      const range = ask(editor.renameTarget, document, position)
      return range && toRange(range)
    }),
  )
  connection.onRenameRequest(
    about((document, { position, newName }) => {
      try {
        const edits = ask((text, offset, options) => editor.rename(text, offset, newName, options), document, position)
        const [path, first] = [pathOf(document), edits[0]]
        if (path && first) {
          const names = [document.getText(toRange(first.range)), newName]
          refuseShared(path, names, { open: documents.all().map(pathOf), read, customActions })
        }
        return {
          changes: { [document.uri]: edits.map(({ range, text }) => ({ range: toRange(range), newText: text })) },
        }
      } catch (error) {
        throw new lsp.ResponseError(lsp.LSPErrorCodes.RequestFailed, errorMessage(error))
      }
    }),
  )
  connection.onCodeAction(
    about((document, { range: { start, end } }) =>
      problemsOf(document).flatMap((problem) => {
        const { fix, range } = problem
        if (!fix || range.end.line - 1 < start.line || range.start.line - 1 > end.line) return []
        const edit = { changes: { [document.uri]: [{ range: toRange(fix.range), newText: fix.text }] } }
        return { title: fix.title, kind: 'quickfix', isPreferred: true, diagnostics: [diagnostic(problem)], edit }
      }),
    ),
  )
  connection.onDocumentSymbol(about((document) => editor.outline(document.getText(), optionsOf(document)).map(symbol)))
  connection.languages.semanticTokens.on(({ textDocument }) => {
    const [document, builder] = [documents.get(textDocument.uri), new lsp.SemanticTokensBuilder()]
    if (!document) return builder.build()
    const kinds = Object.keys(TOKEN_TYPES)
    for (const { from, to, kind } of editor.highlight(document.getText())) {
      const { line, character } = document.positionAt(from)
      builder.push(line, character, to - from, kinds.indexOf(kind), 0)
    }
    return builder.build()
  })

  documents.listen(connection)
  connection.listen()
}
