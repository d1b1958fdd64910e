// The repo's remote, and pull requests.

import type { GitJob } from '../generated/engine.js'
import { errorMessage } from '../util/values.js'
import { CommandError, command, git, type Operation } from './command.js'

function* remoteOf(repo: string): Operation<string> {
  const remotes = (yield* git({ path: repo }, ['remote'])).split('\n').filter(Boolean)
  const remote = remotes.length === 1 ? remotes[0] : remotes.find((name) => name === 'origin')
  if (!remote) throw new Error(`"onSuccess: pr" needs a remote named origin, and ${repo} has none`)
  return remote
}

export function* checkRemote(repo: string): Operation {
  yield* remoteOf(repo)
  try {
    yield* command('gh', ['auth', 'status'], repo)
  } catch (error) {
    const advice =
      error instanceof CommandError ? 'signed in: run `gh auth login`' : 'installed: see https://cli.github.com'
    throw new Error(`"onSuccess: pr" needs gh to be ${advice}`, { cause: error })
  }
}

/** With the checkout's own hooks, which no worker has touched, and which Git LFS needs. */
export function* push(repo: string, branch: string): Operation {
  yield* command('git', ['push', '--quiet', '--set-upstream', yield* remoteOf(repo), `refs/heads/${branch}`], repo)
}

/** Fetches the branch if the remote has it, and gives the commit that it is at there. */
export function* fetchHead(repo: string, branch: string): Operation<string | undefined> {
  const [remote, ref] = [yield* remoteOf(repo), `refs/heads/${branch}`]
  const [pushed] = (yield* command('git', ['ls-remote', remote, ref], repo)).split('\t')
  if (pushed) yield* command('git', ['fetch', '--quiet', remote, ref], repo)
  return pushed || undefined
}

export function* openPullRequest(job: Extract<GitJob, { op: 'openPullRequest' }>): Operation<string> {
  const { repo, branch, base, title, body } = job
  const args = ['pr', 'create', '--head', branch, ...(base ? ['--base', base] : []), '--title', title, '--body', body]
  try {
    return (yield* command('gh', args, repo)).trim().split('\n').at(-1) ?? ''
  } catch (error) {
    // An attempt that died may have opened it.
    const opened = /already exists:\s+(\S+)/.exec(errorMessage(error))?.[1]
    if (!opened) throw error
    return opened
  }
}
