// Reads the files that say how the user's own `claude` or `codex` signs in. `src/worker/sign_in.rs` picks from them.

import { existsSync, readFileSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { parseEnv } from 'node:util'
import { ifExists } from '../fs/files.js'
import { readLoopText } from '../fs/loop-text.js'
import { ownCommand, workerEnvironment } from '../fs/private-files.js'
import type { ConfigFile, SignInSources, Worker } from '../generated/engine.js'
import { isMap } from '../util/values.js'
import { upToRepo } from './settings.js'

/** What a caller of `query()` or `agent()` has chosen for its own worker. */
export interface Caller {
  readonly env?: Record<string, string | undefined>
  /** claude is to load no project settings. */
  readonly ignoresProject?: boolean
  /** A Codex profile. */
  readonly profile?: string
  /** Codex's `model_provider`. */
  readonly provider?: string
}

type Environment = SignInSources['env']
type SignInFiles = Pick<SignInSources, 'configDir' | 'user' | 'project' | 'env'>
type Reader = (env: Environment, projects: string[], caller: Caller) => Promise<SignInFiles>

/** For the programs that we stop from loading the user's configuration. Any other signs in by itself. */
const READERS: Partial<Record<Worker, Reader>> = { claude: claudeFiles, codex: codexFiles }

/** `projects` are the directories in which the user would have started the program, the outermost first. */
export async function signInSources(worker: Worker, projects: string[], caller: Caller = {}): Promise<SignInSources> {
  const env = workerEnvironment(caller.env)
  return {
    ...((await READERS[worker]?.(env, projects, caller)) ?? { configDir: '', user: [], project: [], env }),
    callerVariables: Object.keys(caller.env ?? {}).filter((name) => caller.env?.[name] !== process.env[name]),
    ignoresProject: caller.ignoresProject ?? false,
    helperCommand: ownCommand('credential-helper'),
  }
}

async function claudeFiles(env: Environment, projects: string[]): Promise<SignInFiles> {
  const configDir = resolve(env.CLAUDE_CONFIG_DIR || join(env.HOME || homedir(), '.claude'))
  const user = readJson(join(configDir, 'settings.json'))
  return { configDir, env, user, project: projectSettings(projects).flatMap(readJson) }
}

/** Codex takes no provider from a project. */
async function codexFiles(env: Environment, _projects: string[], caller: Caller): Promise<SignInFiles> {
  const configDir = resolve(env.CODEX_HOME || join(env.HOME || homedir(), '.codex'))
  const names = ['config.toml', ...(caller.profile ? [`${caller.profile}.config.toml`] : [])]
  const user = await Promise.all(names.map((name) => readToml(join(configDir, name))))
  if (caller.provider) user.push([{ path: '', content: { model_provider: caller.provider } }])
  return { configDir, env: { ...env, ...codexVariables(configDir) }, user: user.flat(), project: [] }
}

/** Codex adds the variables of its `.env` file to its own, except those named `CODEX_…`. */
function codexVariables(configDir: string): Environment {
  const variables = parseEnv(ifExists(() => readFileSync(join(configDir, '.env'), 'utf8')) ?? '')
  return Object.fromEntries(Object.entries(variables).filter(([name]) => !/^CODEX_/i.test(name)))
}

/** claude looks for local settings at the top of the repo's main checkout too. */
function projectSettings(projects: string[]): string[] {
  const local = new Set([...projects.flatMap(mainCheckout), ...projects])
  return [
    ...projects.map((directory) => join(directory, '.claude/settings.json')),
    ...[...local].map((directory) => join(directory, '.claude/settings.local.json')),
  ]
}

function mainCheckout(directory: string): string[] {
  const top = upToRepo(directory).at(-1) ?? directory
  const git = join(top, '.git')
  if (!statSync(git, { throwIfNoEntry: false })?.isFile()) return [top]
  const own = resolve(top, readFileSync(git, 'utf8').replace('gitdir:', '').trim())
  const common = ifExists(() => readFileSync(join(own, 'commondir'), 'utf8').trim())
  return [common ? dirname(resolve(own, common)) : top]
}

/** A parser's own message can quote the file, which holds credentials, so ours gives only the place. */
const unreadable = (path: string, problem: string): Error =>
  new Error(`${path} ${problem}, so it is not known which provider and account to use`)

/** The file, or nothing if it is missing or empty. */
export function readJson(path: string): ConfigFile[] {
  const text = ifExists(() => readLoopText(path))
  if (!text?.trim()) return []
  let content: unknown
  try {
    content = JSON.parse(text)
  } catch (error) {
    throw unreadable(path, `is not valid JSON${/ at position \d+/.exec((error as Error).message) ?? ''}`)
  }
  if (!isMap(content)) throw unreadable(path, 'is not a JSON object')
  return [{ path, content }]
}

async function readToml(path: string): Promise<ConfigFile[]> {
  if (!existsSync(path)) return []
  const [text, { parse }] = [readLoopText(path), await import('smol-toml')]
  try {
    // The round trip makes plain data of dates and of 64-bit integers.
    const json = JSON.stringify(parse(text, { integersAsBigInt: 'asNeeded' }), (_, value) =>
      typeof value === 'bigint' ? Number(value) : value,
    )
    return [{ path, content: JSON.parse(json) }]
  } catch (error) {
    throw unreadable(path, `is not valid TOML at line ${(error as { line: number }).line}`)
  }
}

/**
 * claude heeds only the last `--settings`. This takes a caller's own, a path or JSON, out of its arguments, and gives
 * the text of one file in which they override ours and the deny rules of both hold.
 */
export function mergeSettings(ours: string, args: string[], cwd: string): { args: string[]; text: string } {
  const isFlag = (arg?: string): boolean => arg === '--settings'
  const words = args.flatMap((arg) => (arg.startsWith('--settings=') ? ['--settings', arg.slice(11)] : arg))
  const given = words.findLast((_, at) => isFlag(words[at - 1]))
  if (given === undefined) return { args, text: ours }
  const own = JSON.parse(ours)
  const theirs = JSON.parse(given.trimStart().startsWith('{') ? given : readLoopText(resolve(cwd, given)))
  const permissions = { ...theirs.permissions, deny: [...own.permissions.deny, ...(theirs.permissions?.deny ?? [])] }
  return {
    args: words.filter((word, at) => !isFlag(word) && !isFlag(words[at - 1])),
    text: JSON.stringify({ ...own, ...theirs, env: { ...own.env, ...theirs.env }, permissions }),
  }
}
