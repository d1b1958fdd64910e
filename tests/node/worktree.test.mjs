// Worktrees and `onSuccess`, on real git and the real `claude`. `gh` is a script, as it has no server to talk to.

import assert from 'node:assert/strict'
import { existsSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { call, loopFile, project, until } from '../kit/index.mjs'

const GH = `#!/bin/sh
[ "$1" = auth ] && exit 0
[ -e "$HOME/gh-is-down" ] && echo 'no route' >&2 && exit 1
printf '%s\\n' "$@" >> "$HOME/gh-calls"
echo https://git.example/pull/1`

/** The prompt of a step is the command that its worker runs. */
const replies = ({ prompt, toolResults }) =>
  toolResults.length > 0 ? toolResults[0].text : call('Bash', { command: prompt })
const bash = (prompt, more) => ({ action: 'claudeCli', prompt, ...more })
const shell = (run) => ({ action: 'shell', run })

async function repo(t, steps, meta) {
  const p = await project(t, {
    replies,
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

test('steps and subloop files share one worktree, whose branch is kept', async (t) => {
  const steps = {
    top: bash('pwd; echo new > top.txt'),
    inner: bash('pwd', { workdir: 'pkg' }),
    child: { action: 'subloop', loop: 'b.loop' },
  }
  const p = await repo(t, steps, { name: "it's $(touch pwned)" })
  p.write('b.loop', loopFile({ read: bash('cat top.txt', { workdir: p.dir }) }))
  p.write('.git/hooks/pre-commit', '#!/bin/sh\nexit 1')
  const { outputs, worktree } = (await p.run()).json
  assert.deepEqual(outputs, { top: worktree.path, inner: join(worktree.path, 'pkg'), child: 'new' })
  assert.deepEqual(
    [worktree.outcome, await p.branches(), p.trees(), p.exists('top.txt')],
    ['kept', worktree.branch, [], false],
  )
  assert.match(
    await p.sh(`git show --stat ${worktree.branch}`),
    /it's \$\(touch pwned\)[\s\S]*top\.txt[\s\S]*1 file changed/,
  )
})

test('a failed run keeps its worktree, and a resume goes on in it and merges once', async (t) => {
  const p = await repo(
    t,
    {
      write: bash('echo new > pkg/a.txt'),
      check: bash('cat pkg/a.txt', { expect: { contains: 'never' }, reflexion: false }),
    },
    { onSuccess: 'merge' },
  )
  const { worktree } = (await p.run()).json
  assert.deepEqual([existsSync(worktree.path), p.read('pkg/a.txt')], [true, 'old\n'])
  await p.sh('echo mine > mine; git add mine; git -c user.name=t -c user.email=t@example.com commit -qm mine')
  p.write('a.loop', p.read('a.loop').replace('never', 'new'))
  assert.match((await p.cli('resume')).stdout, /The work is merged into main/)
  assert.deepEqual(
    [p.read('pkg/a.txt'), p.read('mine'), await p.branches(), p.trees(), p.requests.length],
    ['new\n', 'mine\n', '', [], 6],
  )
  const head = await p.sh('git rev-parse HEAD')
  assert.deepEqual([(await p.cli('resume')).code, await p.sh('git rev-parse HEAD')], [0, head])
})

test("a merge into a dirty or conflicting checkout fails, and leaves the user's files", async (t) => {
  for (const [meanwhile, why] of [
    ['true', /uncommitted changes/],
    ['git -c user.name=t -c user.email=t@example.com commit -qam mine', /conflicts with main, in pkg\/a\.txt/],
  ]) {
    const p = await repo(
      t,
      { write: bash(`echo new > pkg/a.txt; cd "$HOME/../project"; echo mine > pkg/a.txt; ${meanwhile}`) },
      { onSuccess: 'merge' },
    )
    const { code, json } = await p.run()
    assert.match(json.error, why)
    assert.deepEqual(
      [code, json.status, p.read('pkg/a.txt'), p.exists('.git/MERGE_HEAD')],
      [1, 'failed', 'mine\n', false],
    )
    assert.equal(await p.sh(`git show ${await p.branches()}:pkg/a.txt`), 'new')
  }
})

test('a pull request is opened once, and not for no changes', async (t) => {
  const p = await repo(t, { write: bash('{{command}}; true') }, { onSuccess: 'pr' })
  p.write(join(p.bin, 'gh'), GH)
  await p.sh('git init -q --bare ../remote.git; git remote add origin ../remote.git')
  assert.equal((await p.run('--var', 'command=true')).json.worktree.outcome, 'unchanged')
  assert.deepEqual([await p.branches(), await p.sh('git ls-remote origin'), p.exists('~/gh-calls')], ['', '', false])

  p.write('~/gh-is-down', '')
  assert.match((await p.run('--var', 'command=echo new > b.txt')).json.error, /"onSuccess: pr" failed: no route/)
  rmSync(p.path('~/gh-is-down'))
  const { worktree } = (await p.cli('resume', '--json')).json
  await p.cli('resume')
  assert.deepEqual(
    [worktree.url, await p.sh(`git -C ../remote.git show ${worktree.branch}:b.txt`)],
    ['https://git.example/pull/1', 'new'],
  )
  assert.deepEqual(p.read('~/gh-calls').split('\n').slice(0, 6), [
    'pr',
    'create',
    '--head',
    worktree.branch,
    '--base',
    'main',
  ])
  assert.deepEqual([p.read('~/gh-calls').match(/^create$/gm).length, p.requests.length], [1, 4])
})

test('what is missing is found before the first paid step', async (t) => {
  const p = await repo(t, { write: bash('true') }, { onSuccess: 'pr' })
  p.write(join(p.bin, 'gh'), '#!/bin/sh\nexit 1')
  for (const [change, missing] of [
    ['true', /needs a remote/],
    ['git remote add origin ../none', /gh auth login/],
    ['rm -rf .git', /needs a git repo/],
  ]) {
    await p.sh(change)
    const { code, stderr } = await p.run()
    assert.match(stderr, missing)
    assert.deepEqual([code, p.requests.length], [1, 0])
  }
  assert.deepEqual((await p.cli('runs', '--json')).json, [])
})

test('each concurrent item has a worktree, and one that conflicts fails alone', async (t) => {
  // The items wait for each other, so that all start from the same commit.
  const edit =
    'touch ~/{{item}}; until [ -e ~/a -a -e ~/b -a -e ~/c ]; do sleep .1; done; cat early; echo {{item}} > $([ {{item}} = c ] && echo c || echo same)'
  const items = {
    action: 'each',
    items: ['a', 'b', 'c'],
    concurrency: 3,
    continueOnError: true,
    steps: [{ name: 'edit', ...bash(edit) }],
  }
  const p = await repo(t, { early: bash('echo seen > early'), items })
  const { outputs, failedItems, worktree, otherWorktrees } = (await p.run()).json
  const [winner, loser] = outputs.items[0] ? 'ab' : 'ba'
  assert.deepEqual([failedItems, outputs.items.filter(Boolean), p.trees()], [1, ['seen', 'seen'], []])
  const show = (tree, file) => p.sh(`git show ${tree.branch}:${file}`)
  assert.deepEqual(
    [await show(worktree, 'same'), await show(worktree, 'c'), await show(otherWorktrees[0], 'same')],
    [winner, 'c', loser],
  )
})

test('eight runs make worktrees of one repo at once, and a runner can finish them', async (t) => {
  const p = await repo(t, { unused: bash('true') })
  const source = `import { ensureWorktree, finishWorktree, Loop, WORKTREE_STATE_KEY } from 'loop-sdk'
    import { writeFileSync } from 'node:fs'
    let created
    const log = await new Loop('l').on('worktree:created', (event) => { created = event }).step('a', (ctx) => {
      writeFileSync(ensureWorktree(ctx, 'pkg', 'l') + '/' + process.pid, '')
      if (ensureWorktree(ctx, '.', 'l') !== ctx.get(WORKTREE_STATE_KEY).pkg.path) throw new Error('two worktrees')
    }).run({ quiet: true })
    console.log(log.status, finishWorktree(created, 'merge', { title: 'Add a file' }).outcome)`
  const runs = await Promise.all(Array.from({ length: 8 }, () => p.script(source)))
  assert.deepEqual(
    runs.map(({ stdout, stderr }) => stdout + stderr),
    Array(8).fill('completed merged\n'),
  )
  assert.deepEqual(
    [readdirSync(p.path('pkg')).length, await p.branches(), await p.sh('git status --porcelain -uno')],
    [9, '', ''],
  )
})

test('work in a nested repo is never deleted', async (t) => {
  const nested =
    'git init -q app; cd app; touch x; git add x; git -c user.name=t -c user.email=t@example.com commit -qm x'
  const { json } = await (await repo(t, { make: shell(nested) }, { onSuccess: 'merge' })).run()
  assert.deepEqual([json.status, existsSync(join(json.worktree.path, 'app/x'))], ['failed', true])
  assert.match(json.error, /app is a repo of its own/)
})

test('a deleted worktree reruns its writers, and a new directory works as a workdir', async (t) => {
  const steps = { a: shell('mkdir app; echo w > app/w'), b: { ...shell('test -e ~/fixed'), workdir: 'app' } }
  const p = await repo(t, steps, { onSuccess: 'merge' })
  rmSync((await p.run()).json.worktree.path, { recursive: true })
  p.write('~/fixed', '')
  assert.deepEqual([(await p.cli('resume')).code, p.read('app/w')], [0, 'w\n'])
})

test('a lane that goes on after an edit sees what the edit changed', async (t) => {
  const copy = { name: 'copy', ...shell('cp g {{item}}.out; test {{item}} = a -o -e ~/fixed') }
  const p = await repo(
    t,
    { gen: shell('echo v1 > g'), all: { action: 'each', items: ['a', 'b'], concurrency: 2, steps: [copy] } },
    { onSuccess: 'merge' },
  )
  await p.run()
  p.write('~/fixed', '')
  p.write('a.loop', p.read('a.loop').replace('v1', 'v2'))
  assert.deepEqual(
    [(await p.cli('resume', '--json')).json.error, p.read('a.out'), p.read('b.out')],
    [undefined, 'v2\n', 'v2\n'],
  )
})

test('a kept branch is never moved under the user, and can be merged by a later resume', async (t) => {
  const p = await repo(t, { a: shell('echo 1 > y') }, { onSuccess: 'keep' })
  const [original, { branch }] = [p.read('a.loop'), (await p.run()).json.worktree]
  const head = await p.sh(`git checkout -q ${branch}; git rev-parse HEAD`)
  p.write('a.loop', original.replace('echo 1', 'echo 2'))
  assert.deepEqual([(await p.cli('resume')).code, await p.sh('git rev-parse HEAD; git checkout -q main')], [1, head])
  await p.cli('resume')
  p.write('a.loop', p.read('a.loop').replace('keep', 'merge'))
  assert.deepEqual([(await p.cli('resume')).code, p.read('y')], [0, '2\n'])
})

test('a signal during the push opens no pull request', async (t) => {
  const p = await repo(t, { a: shell('touch y') }, { onSuccess: 'pr' })
  p.write(join(p.bin, 'gh'), GH)
  p.write('.git/hooks/pre-push', '#!/bin/sh\ntouch ~/pushing; until [ -e ~/signalled ]; do sleep .05; done')
  await p.sh('git init -q --bare ../remote.git; git remote add origin ../remote.git')
  const running = p.run()
  await until(() => p.exists('~/pushing'))
  running.child.kill('SIGTERM')
  p.write('~/signalled', '')
  assert.deepEqual([(await running).code, p.exists('~/gh-calls')], [143, false])
})

test('a clean-up that fails only warns, and a resume publishes nothing more', async (t) => {
  const write = shell('echo cache > .gitignore; mkdir -p cache/mod; touch cache/mod/f; chmod a-w cache/mod')
  const p = await repo(t, { write }, { onSuccess: 'merge' })
  // Without this capability, root cannot write to a read-only folder either.
  const asUser = process.getuid() === 0 ? ['setpriv', '--bounding-set', '-dac_override'] : []
  const cli = (...args) => p.exec('env', [...asUser, 'node', '../node_modules/loop-sdk/pkg-npm/dist/cli.cjs', ...args])
  const { code, stdout } = await cli('run', 'a.loop')
  assert.equal(code, 0)
  assert.match(stdout, /warning: the clean-up failed, and you can delete \S+ yourself: EACCES/)
  const merged = await p.sh('git rev-parse HEAD')
  assert.equal((await cli('resume')).code, 0)
  assert.deepEqual([await p.sh('git rev-parse HEAD'), await p.sh('git ls-files')], [merged, '.gitignore\npkg/a.txt'])
  await p.sh('chmod -R u+w "$HOME"')
})

test('a kill at any point of a clean-up loses no file, in a run or in an item', async (t) => {
  const killer = `const fs = require('node:fs')
    let left = Number(process.env.KILL_AT)
    for (const [owner, name] of [[fs, 'renameSync'], [fs.promises, 'rm']]) {
      const real = owner[name]
      owner[name] = (path, ...rest) => {
        if (!String(path).includes('.loopdeloop') || left-- > 0) return real(path, ...rest)
        const files = name === 'rm' ? fs.readdirSync(path, { recursive: true }) : []
        for (const file of files) if (file.endsWith('.txt')) fs.unlinkSync(path + '/' + file)
        process.kill(process.pid, 'SIGKILL')
      }
    }`
  const each = {
    action: 'each',
    items: ['x', 'y'],
    concurrency: 2,
    steps: [{ name: 's', ...shell('touch {{item}}.txt') }],
  }
  for (let at = 0; at < 6; at++) {
    const p = await repo(t, { each }, { onSuccess: 'merge' })
    p.write('~/killer.cjs', killer)
    const cli = ['--require', p.path('~/killer.cjs'), '../node_modules/loop-sdk/pkg-npm/dist/cli.cjs', 'run', 'a.loop']
    assert.equal((await p.exec('env', [`KILL_AT=${at}`, 'node', ...cli])).signal, 'SIGKILL')
    assert.equal((await p.cli('resume')).code, 0)
    assert.deepEqual([await p.sh('git ls-files'), await p.branches(), p.trees()], ['pkg/a.txt\nx.txt\ny.txt', '', []])
  }
})

test('nothing is published when every item failed, and a resume tries them again', async (t) => {
  const each = {
    action: 'each',
    items: ['x', 'y'],
    continueOnError: true,
    steps: [{ name: 's', ...shell('[ -e ~/mended ]') }],
  }
  const p = await repo(t, { each, after: shell('touch after.txt') }, { onSuccess: 'merge' })
  const { code, json } = await p.run()
  assert.deepEqual([code, json.status, json.failedStep, p.exists('after.txt')], [1, 'failed', 'each', false])
  assert.ok(existsSync(join(json.worktree.path, 'after.txt')))
  p.write('~/mended', '')
  assert.deepEqual([(await p.cli('resume')).code, p.exists('after.txt')], [0, true])
})

test('a git that is killed has not answered no', async (t) => {
  const p = await repo(t, { write: shell('touch new') })
  const git = await p.sh('command -v git')
  p.write(join(p.bin, 'git'), `#!/bin/sh\ncase "$*" in *symbolic-ref*) kill -INT $$;; esac\nexec ${git} "$@"`)
  assert.match((await p.run()).json.error, /git was stopped before it had finished/)
})
