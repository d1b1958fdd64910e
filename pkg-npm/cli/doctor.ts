import { execFile } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { findBrowser } from '../../js-shims/browser/find.js'
import { withEngine } from '../../js-shims/engine/engine.js'
import { withPrivateDirectory } from '../../js-shims/fs/private-files.js'
import { WORKERS } from '../../js-shims/generated/constants.js'
import type { Worker } from '../../js-shims/generated/engine.js'
import { errorMessage } from '../../js-shims/util/values.js'
import { loadMcpRegistry } from '../../js-shims/workers/mcp-registry.js'
import { signInSources } from '../../js-shims/workers/sign-in.js'
import { count, oneLine, painter } from '../runtime/progress/format.js'
import { printLine } from '../runtime/progress/print-line.js'
import { type Command, command, EXIT } from './command.js'

const TIME_LIMIT_MS = 15_000

interface Finding {
  name: string
  /** What in a loop needs it. */
  neededBy: string
  ready: boolean
  detail: string
}

type Check = Pick<Finding, 'ready' | 'detail'>

/** The first line that a program prints, or undefined if it is missing or fails. */
function ask(program: string, args: string[]): Promise<string | undefined> {
  return new Promise((resolve) => {
    const child = execFile(program, args, { timeout: TIME_LIMIT_MS }, (error, stdout) => {
      resolve(error ? undefined : oneLine(stdout.trim().split('\n')[0] ?? '', 60))
    })
    child.stdin?.end()
  })
}

/** `signInProblem` says what is wrong with the sign-in, if anything is. */
async function program(
  name: string,
  install: string,
  signInProblem?: () => Promise<string | undefined>,
): Promise<Check> {
  const version = await ask(name, ['--version'])
  if (version === undefined) return { ready: false, detail: `Not found. ${install}` }
  const problem = await signInProblem?.().catch((error: unknown) => `but ${errorMessage(error)}`)
  return { ready: !problem, detail: problem ? `${version}, ${problem}.` : version }
}

async function ghProblem(): Promise<string | undefined> {
  return (await ask('gh', ['auth', 'status'])) === undefined ? 'not signed in. Run `gh auth login`' : undefined
}

/** Checks the sign-in that a worker would get in this directory. The engine says how. */
async function workerProblem(worker: Worker): Promise<string | undefined> {
  const sources = await signInSources(worker, [process.cwd()])
  return withPrivateDirectory(async (directory) => {
    const { problem, file, probes } = withEngine((engine) => engine.signInCheck(worker, sources, directory))
    if (problem) return problem
    if (file) writeFileSync(file.path, file.text, { mode: 0o600 })
    for (const probe of probes) {
      const printed = await ask(probe.program, probe.args)
      if (printed === undefined || (probe.mustPrint && !printed)) return probe.problem
    }
    return undefined
  })
}

async function browser(): Promise<Check> {
  const path = findBrowser()
  return { ready: !!path, detail: path ?? 'Not found. Install Chrome or Chromium, or set LOOP_SDK_BROWSER.' }
}

async function aiSdk(): Promise<Check> {
  const { findSdk } = await import('../../js-shims/workers/agent/packages.js')
  const { version, load } = findSdk(process.cwd())
  await load()
  return { ready: true, detail: `${version}. Each provider is a package of its own.` }
}

async function registry(): Promise<Check> {
  const names = Object.keys(loadMcpRegistry())
  return { ready: true, detail: `${count(names.length, 'server')}${names.length > 0 ? `: ${names.join(', ')}` : ''}` }
}

async function user(): Promise<Check> {
  const ready = process.getuid?.() !== 0 || process.env.IS_SANDBOX === '1'
  return {
    ready,
    detail: ready ? 'It may skip permissions.' : 'claude will not skip permissions as root. Give steps a `tools` list.',
  }
}

type Row = [name: string, neededBy: string, check: () => Promise<Check>]

/** The programs that the steps of a `.loop` file can run on. */
const WORKER_ROWS = Object.entries(WORKERS).flatMap(([worker, row]): Row[] => {
  if (!row.program || row.actions.length === 0) return []
  const { name, install } = row.program
  return [[name, row.actions.join(', '), () => program(name, install, () => workerProblem(worker as Worker))]]
})

const CHECKS: Row[] = [
  ...WORKER_ROWS,
  ['this user', 'claude with no tools list', user],
  ['AI SDK', 'agent', aiSdk],
  ['browser', 'session: browser', browser],
  ['MCP registry', 'mcp: [name]', registry],
  ['git', 'worktree', () => program('git', 'See https://git-scm.com.')],
  ['gh', 'onSuccess: pr', () => program('gh', 'See https://cli.github.com.', ghProblem)],
]

export const doctor: Command = command({
  summary: 'Say which workers, browser and tools are ready',
  operands: '',
  options: { json: { type: 'boolean', help: 'Print a JSON array' } },
  async run(_, { json }): Promise<number> {
    const findings = await Promise.all(
      CHECKS.map(async ([name, neededBy, check]): Promise<Finding> => {
        const found = await check().catch((error: unknown) => ({ ready: false, detail: errorMessage(error) }))
        return { name, neededBy, ...found }
      }),
    )
    const paint = painter(process.stdout)
    const line = ({ name, neededBy, ready, detail }: Finding): string =>
      `${ready ? paint('green', '✓') : paint('yellow', '✗')} ${name.padEnd(13)}${paint('dim', neededBy.padEnd(27))}${detail}`
    if (json) console.log(JSON.stringify(findings, null, 2))
    else printLine(findings.map(line).join('\n'))
    return EXIT.done
  },
})
