// Diagnostics for other programs.

import { isAbsolute, sep } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { FileDiagnostic, TextRange } from '../language/editor.js'

declare const PACKAGE_VERSION: string

type Format = (diagnostics: FileDiagnostic[]) => string

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`

/** GitHub Actions' workflow commands, which become annotations. */
const github: Format = (diagnostics) => {
  const lines = diagnostics.map(({ file, code, severity, message, range: { start, end } }) => {
    // GitHub refuses columns on an annotation of several lines.
    const columns = start.line === end.line ? `,col=${start.column},endColumn=${end.column}` : ''
    const place = `file=${file.replaceAll(/[%\r\n:,]/g, encodeURIComponent)},line=${start.line},endLine=${end.line}`
    return `::${severity} ${place}${columns},title=${code}::${message.replaceAll(/[%\r\n]/g, encodeURIComponent)}\n`
  })
  return lines.join('')
}

/** SARIF 2.1.0, for code scanning. */
const sarif: Format = (diagnostics) => {
  const region = ({ start, end }: TextRange): object => ({
    startLine: start.line,
    startColumn: start.column,
    endLine: end.line,
    endColumn: end.column,
  })
  // In a message, `{0}` is a placeholder, so the spec (3.11.5) has every other brace doubled.
  const plain = (text: string): object => ({ text: text.replaceAll(/[{}]/g, '$&$&') })
  const results = diagnostics.map(({ file, code, severity, message, range, fix }) => {
    const uri = isAbsolute(file) ? pathToFileURL(file).href : file.split(sep).map(encodeURIComponent).join('/')
    const artifactLocation = { uri }
    const replacements = fix && [{ deletedRegion: region(fix.range), insertedContent: { text: fix.text } }]
    return {
      ruleId: code,
      level: severity,
      message: plain(message),
      locations: [{ physicalLocation: { artifactLocation, region: region(range) } }],
      fixes: fix && [{ description: plain(fix.title), artifactChanges: [{ artifactLocation, replacements }] }],
    }
  })
  const rules = [...new Set(diagnostics.map(({ code }) => code))].map((id) => ({ id }))
  const driver = { name: 'loop-sdk', version: PACKAGE_VERSION, rules }
  const run = { tool: { driver }, columnKind: 'utf16CodeUnits', results }
  return json({ $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] })
}

export const FORMATS: Map<string, Format> = new Map(Object.entries({ json, github, sarif }))
