import { readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { errorMessage } from '../../js-shims/util/values.js'
import { type CheckResult, checkFile, type FileDiagnostic } from '../language/check.js'
import { count, usesColor } from '../runtime/progress/format.js'
import { printLine } from '../runtime/progress/print-line.js'
import { ACTIONS_OPTION, importActions } from './actions.js'
import { type Command, command, EXIT, UsageError } from './command.js'
import { FORMATS } from './diagnostics.js'
import { expandFolders } from './paths.js'

export const validate: Command = command({
  summary: 'Check .loop files and flows, and the files that they name, without running anything',
  operands: 'PATH...',
  options: {
    format: { type: 'string', value: 'FORMAT', help: 'text (the default), json, github or sarif' },
    json: { type: 'boolean', help: 'The same as --format json' },
    fix: { type: 'boolean', help: 'Apply every fix, and say what changed' },
    'deny-warnings': { type: 'boolean', help: 'Fail on a warning too' },
    temporal: { type: 'boolean', help: 'Allow what a run on Temporal does' },
    actions: ACTIONS_OPTION,
  },
  async run(
    paths,
    { json, format = json ? 'json' : 'text', fix, actions, temporal, 'deny-warnings': strict },
  ): Promise<number> {
    const print = FORMATS.get(format)
    if (!print && format !== 'text')
      throw new UsageError(`--format must be text, json, github or sarif, not "${format}"`)
    const customActions = Object.keys(await importActions(actions))
    const check = (file: string): CheckResult => {
      try {
        return checkFile(file, { customActions, temporal, color: usesColor(process.stderr) })
      } catch (error) {
        return unreadable(file, errorMessage(error))
      }
    }
    let results = entries(expandFolders(paths, '.loop', isLoop).map(check))
    if (fix) {
      const { fixFile } = await import('./fix.js')
      const fixable = results.filter(({ diagnostics }) => diagnostics.some((it) => it.fix))
      for (const { files } of fixable) fixFile(files[0] as string, customActions)
      results = results.map(({ files }) => check(files[0] as string))
    }

    const passes = ({ ok, diagnostics }: CheckResult): boolean => ok && !(strict && diagnostics.length > 0)
    // Two loops may run the same file.
    const all = results.flatMap((result) => result.diagnostics)
    const diagnostics = [...new Map(all.map((it) => [JSON.stringify(it), it])).values()]
    if (print) process.stdout.write(print(diagnostics))
    else {
      for (const result of results) {
        if (result.report) console.error(result.report)
        if (passes(result)) printLine(`${result.files[0]} is valid`)
      }
      const fixable = diagnostics.filter((it) => it.fix).length
      if (fixable > 0 && !fix) console.error(`--fix can mend ${count(fixable, 'problem')}`)
    }
    return results.every(passes) ? EXIT.done : EXIT.failed
  },
})

/** Most `.jsonc` files are other tools' settings. */
function isLoop(path: string): boolean {
  return path.endsWith('.loop') || (path.endsWith('.jsonc') && /"steps"\s*:\s*\[/.test(readFileSync(path, 'utf8')))
}

/** A file that another one runs may use that one's names, so it is judged only as part of it. */
function entries(results: CheckResult[]): CheckResult[] {
  const covered = new Set<string>()
  // A caller reaches more files than its callee does, unless they call each other.
  const kept = results
    .toSorted((a, b) => b.files.length - a.files.length)
    .filter(({ files }) => {
      if (covered.has(resolve(files[0] as string))) return false
      for (const file of files) covered.add(resolve(file))
      return true
    })
  const isKept = new Set(kept)
  return results.filter((result) => isKept.has(result))
}

function unreadable(file: string, message: string): CheckResult {
  const start = { line: 1, column: 1, offset: 0 }
  const diagnostic: FileDiagnostic = { file, code: 'syntax', severity: 'error', message, range: { start, end: start } }
  return { ok: false, diagnostics: [diagnostic], report: `error: ${message}`, files: [file] }
}
