import { execFile } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { findBrowser } from '../../js-shims/browser/find.js'
import { withEngine } from '../../js-shims/engine/engine.js'
import { withPrivateDirectory } from '../../js-shims/fs/private-files.js'
import { errorMessage } from '../../js-shims/util/values.js'
import { INSTALL } from '../../js-shims/workers/cli-worker.js'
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

async function signedOut(name: string, status: string[], login: string): Promise<string | undefined> {
  return (await ask(name, status)) === undefined ? `not signed in. Run \`${name} ${login}\`` : undefined
}

/** Asks claude with the settings that a confined worker would get in this directory. */
async function claudeProblem(): Promise<string | undefined> {
  const sources = await signInSources('claude', [process.cwd()])
  const { settings, helper } = withEngine((engine) => engine.signInCheck(false, sources))
  if (helper && !(await ask('/bin/sh', ['-c', helper]))) {
    return `but the apiKeyHelper in ${join(sources.configDir, 'settings.json')} fails or prints no key`
  }
  return withPrivateDirectory((directory) => {
    const file = join(directory, 'settings.json')
    writeFileSync(file, settings ?? '{}', { mode: 0o600 })
    return signedOut('claude', ['--setting-sources', '', '--settings', file, 'auth', 'status'], 'auth login')
  })
}

async function codexProblem(): Promise<string | undefined> {
  const sources = await signInSources('codex', [])
  const { provider, keyVariable } = withEngine((engine) => engine.signInCheck(true, sources))
  if (keyVariable && !sources.env[keyVariable]) return `but its provider "${provider}" needs ${keyVariable} to be set`
  return provider || sources.env.CODEX_API_KEY ? undefined : signedOut('codex', ['login', 'status'], 'login')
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

const CHECKS: [name: string, neededBy: string, check: () => Promise<Check>][] = [
  ['claude', 'claudeCli, verify', () => program('claude', INSTALL.claude, claudeProblem)],
  ['this user', 'claude with no tools list', user],
  ['codex', 'codexCli', () => program('codex', INSTALL.codex, codexProblem)],
  ['AI SDK', 'agent', aiSdk],
  ['browser', 'session: browser', browser],
  ['MCP registry', 'mcp: [name]', registry],
  ['git', 'worktree', () => program('git', 'See https://git-scm.com.')],
  [
    'gh',
    'onSuccess: pr',
    () => program('gh', 'See https://cli.github.com.', () => signedOut('gh', ['auth', 'status'], 'auth login')),
  ],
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
