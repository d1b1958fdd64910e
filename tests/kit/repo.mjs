// A project that is a git repo, with a loop that runs in a worktree. `gh` is a script, as it has no server to talk to.

import assert from 'node:assert/strict'
import { readdirSync } from 'node:fs'
import { call, loopFile, project } from './index.mjs'

export const GH = `#!/bin/sh
[ "$1" = auth ] && exit 0
[ -e "$HOME/gh-is-down" ] && echo 'no route' >&2 && exit 1
printf '%s\\n' "$@" >> "$HOME/gh-calls"
echo https://git.example/pull/1`

/** The prompt of a step is the command that its worker runs. */
export const replies = ({ prompt, toolResults }) =>
  toolResults.length > 0 ? toolResults[0].text : call('Bash', { command: prompt })
export const bash = (prompt, more) => ({ action: 'claudeCli', prompt, ...more })
export const shell = (run) => ({ action: 'shell', run })

export async function repo(t, steps, meta, script = replies) {
  const p = await project(t, {
    replies: script,
    files: { 'pkg/a.txt': 'old\n', 'a.loop': loopFile(steps, { worktree: true, ...meta }) },
  })
  const sh = async (script) => {
    const { code, stdout, stderr } = await p.exec('sh', ['-ec', script])
    assert.equal(code, 0, stderr)
    return stdout.trim()
  }
  await sh('git init -qb main; git add pkg; git -c user.name=t -c user.email=t@example.com commit -qm start')
  return {
    ...p,
    sh,
    run: (...args) => p.cli('run', 'a.loop', '--json', ...args),
    branches: () => sh('git branch --list "loop/*" --format="%(refname:short)"'),
    trees: () => (p.exists('~/.loopdeloop/worktrees') ? readdirSync(p.path('~/.loopdeloop/worktrees')) : []),
  }
}
