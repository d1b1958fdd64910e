// Where a project's runs are kept. Outside git that is `.loop/runs`. In a repo it is the same path under
// `.git/loop-sdk/`, which `git clean` leaves alone, and `.loop/runs` is a link to it.

import {
  appendFileSync,
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
} from 'node:fs'
import { dirname, join, relative, resolve } from 'node:path'
import { hasCode, ifExists, privateFolder, randomName } from '../fs/files.js'
import { LockedDirectory } from '../process/lock.js'
import { type Checkout, checkoutOf, commonDirectory } from './git-directory.js'

export const RUNS: string = join('.loop', 'runs')
const IN_GIT = 'loop-sdk'
/** A link that we made. It gives the project's path in its repo at the time. */
const OUR_LINK = /[/\\]loop-sdk[/\\](.*?)\.loop[/\\]runs[/\\]?$/
const EXCLUDE = '**/.loop/runs'
const OUT_OF_REACH = [
  'ENOENT',
  'ENOTDIR',
  'EACCES',
  'EPERM',
  'EROFS',
  'EEXIST',
  'EBUSY',
  'EINVAL',
  'ENOTSUP',
  'ENOSPC',
  'EDQUOT',
]

/** A server looks up every run that it lists. */
const known = new Map<string, string>()

/** The folder as this process last found it. */
export function runsFolder(project: string): string {
  return known.get(resolve(project)) ?? settleRunsFolder(project)
}

/** Makes the folder, if need be. */
export function createRunsFolder(project: string): void {
  privateFolder(settleRunsFolder(project, true))
}

/** Finds the folder, after moving runs into it from where they were and mending the link. */
export function settleRunsFolder(project: string, create = false): string {
  const plain = resolve(project, RUNS)
  let folder = plain
  try {
    folder = settle(realpathSync(project), create) ?? plain
  } catch (error) {
    // The project is gone, or its git directory cannot be written.
    if (!hasCode(error, ...OUT_OF_REACH)) throw error
  }
  known.set(resolve(project), folder)
  return folder
}

function folderIn({ gitDir }: Checkout, prefix: string): string {
  return join(gitDir, IN_GIT, prefix, RUNS)
}

/** Undefined if the runs are to be reached through `.loop/runs`. */
function settle(project: string, create: boolean): string | undefined {
  const [link, checkout] = [join(project, RUNS), checkoutOf(project)]
  const stats = ifExists(() => lstatSync(link))
  const target = stats?.isSymbolicLink() ? readlinkSync(link) : undefined
  const formerPrefix = OUR_LINK.exec(target ?? '')?.[1]
  // The user's own link, say to another disk.
  if (stats && !stats.isDirectory() && formerPrefix === undefined) return undefined
  if (ifExists(() => lstatSync(dirname(link)))?.isSymbolicLink()) return undefined
  if (!checkout) {
    // The project was copied without its repo.
    if (create && target && !existsSync(link)) rmSync(link)
    return undefined
  }

  const folder = folderIn(checkout, relative(checkout.top, project))
  const pointsTo = target && resolve(dirname(link), target)
  if (pointsTo === folder && (!create || existsSync(folder))) return folder
  const former = stats?.isDirectory() ? link : pointsTo && formerFolder(project, checkout, pointsTo, formerPrefix ?? '')
  if (!former && !create && !existsSync(folder)) return folder
  // Runs that are there already can be read without their link.
  const canDoWithoutLink = !former && existsSync(folder)
  try {
    exclude(checkout)
    mkdirSync(dirname(folder), { recursive: true, mode: 0o700 })
    if (former && !move(former, folder)) return undefined
    privateFolder(folder)
  } catch (error) {
    if (!canDoWithoutLink) throw error
  }
  makeLink(link, folder, target !== undefined)
  return folder
}

/** Where the project's runs are, if it has been moved within its repo or has become a repo of its own. */
function formerFolder(project: string, checkout: Checkout, pointsTo: string, prefix: string): string | undefined {
  // If the old place is still there, the project was copied, and the runs are not its own.
  const moved = existsSync(join(checkout.top, prefix)) ? undefined : folderIn(checkout, prefix)
  const outer = checkoutOf(dirname(checkout.top))
  const former = outer && pointsTo === folderIn(outer, relative(outer.top, project)) ? pointsTo : moved
  return former && existsSync(former) ? former : undefined
}

/** A run that is going on is not disturbed, as its files stay open and the link restores their paths. */
function move(from: string, to: string): boolean {
  try {
    renameSync(from, to)
    return true
  } catch (error) {
    // Another process has just moved them, and may have made the link.
    if (hasCode(error, 'ENOENT', 'EISDIR')) return true
    if (!hasCode(error, 'ENOTEMPTY', 'EEXIST', 'EXDEV')) throw error
  }
  if (!ifExists(() => lstatSync(from))?.isDirectory()) return true
  const names = readdirSync(from).filter((name) => name !== '.gitignore')
  // A copy would part a live run from its journal, so it waits for a later command.
  if (names.some((name) => new LockedDirectory(join(from, name)).owner() !== undefined)) return false
  privateFolder(to)
  for (const name of names) {
    const draft = `${to}.${randomName()}.tmp`
    cpSync(join(from, name), draft, { recursive: true, preserveTimestamps: true })
    renameSync(draft, join(to, existsSync(join(to, name)) ? `${name}-${randomName()}` : name))
    rmSync(join(from, name), { recursive: true })
  }
  rmSync(join(from, '.gitignore'), { force: true })
  rmdirSync(from)
  return true
}

/** The link is only for people and their scripts, so a disk that cannot have one is no error. */
function makeLink(link: string, folder: string, isStale: boolean): void {
  try {
    if (isStale) rmSync(link, { force: true })
    mkdirSync(dirname(link), { recursive: true })
    // Relative, so that it moves with the repo. Windows makes a junction, which needs no privilege.
    symlinkSync(relative(dirname(link), folder), link, 'junction')
  } catch (error) {
    if (!hasCode(error, ...OUT_OF_REACH)) throw error
  }
}

/** Has git ignore the link, without touching a file of the checkout. */
function exclude(checkout: Checkout): void {
  const file = join(commonDirectory(checkout), 'info', 'exclude')
  const text = ifExists(() => readFileSync(file, 'utf8')) ?? ''
  if (text.split(/\r?\n/).includes(EXCLUDE)) return
  mkdirSync(dirname(file), { recursive: true })
  appendFileSync(file, `${text && !text.endsWith('\n') ? '\n' : ''}${EXCLUDE}\n`)
}

/** The folders that hold the runs of every project and worktree in a directory's repo. */
export function runsFoldersInRepo(directory: string): string[] {
  const checkout = checkoutOf(realpathSync(directory))
  if (!checkout) return []
  const common = commonDirectory(checkout)
  const worktrees = ifExists(() => readdirSync(join(common, 'worktrees'))) ?? []
  const gitDirs = [common, ...worktrees.map((name) => join(common, 'worktrees', name))]
  return gitDirs.map((gitDir) => join(gitDir, IN_GIT)).filter(existsSync)
}
