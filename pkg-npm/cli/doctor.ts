import { execFile } from 'node:child_process'
import { findBrowser } from '../../js-shims/browser/find.js'
import { INSTALL } from '../../js-shims/cli-worker.js'
import { loadMcpRegistry } from '../../js-shims/mcp-registry.js'
import { errorMessage } from '../../js-shims/values.js'
import { count, oneLine, painter } from '../progress/format.js'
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

async function program(name: string, install: string, signIn?: { status: string[]; advice: string }): Promise<Check> {
  const version = await ask(name, ['--version'])
  if (version === undefined) return { ready: false, detail: `Not found. ${install}` }
  if (signIn && (await ask(name, signIn.status)) === undefined) {
    return { ready: false, detail: `${version}, not signed in. Run \`${signIn.advice}\`.` }
  }
  return { ready: true, detail: version }
}

async function browser(): Promise<Check> {
  const path = findBrowser()
  return { ready: !!path, detail: path ?? 'Not found. Install Chrome or Chromium, or set LOOP_SDK_BROWSER.' }
}

async function aiSdk(): Promise<Check> {
  const { loadPeer } = await import('../../js-shims/peers.js')
  await loadPeer('ai', process.cwd())
  return { ready: true, detail: 'Installed. Each provider is a package of its own.' }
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
  [
    'claude',
    'claudeCli, verify',
    () => program('claude', INSTALL.claude, { status: ['auth', 'status'], advice: 'claude auth login' }),
  ],
  ['this user', 'claude with no tools list', user],
  [
    'codex',
    'codexCli',
    () =>
      program(
        'codex',
        INSTALL.codex,
        process.env.CODEX_API_KEY ? undefined : { status: ['login', 'status'], advice: 'codex login' },
      ),
  ],
  ['AI SDK', 'agent', aiSdk],
  ['browser', 'session: browser', browser],
  ['MCP registry', 'mcp: [name]', registry],
  ['git', 'worktree', () => program('git', 'See https://git-scm.com.')],
  [
    'gh',
    'onSuccess: pr',
    () => program('gh', 'See https://cli.github.com.', { status: ['auth', 'status'], advice: 'gh auth login' }),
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
    console.log(json ? JSON.stringify(findings, null, 2) : findings.map(line).join('\n'))
    return EXIT.done
  },
})
