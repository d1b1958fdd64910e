// What is published when work fails or the files change under a run, on real git and the real `claude`.

import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { httpError, loopFile } from '../kit/index.mjs'
import { bash, GH, replies, repo, shell } from '../kit/repo.mjs'

const MERGE = { onSuccess: 'merge' }
const COMMIT = 'git -c user.name=t -c user.email=t@example.com commit -q'
const each = (items, steps, more) => ({ action: 'each', items, continueOnError: true, steps, ...more })
const named = (steps) => Object.entries(steps).map(([name, step]) => ({ name, ...step }))

async function withRemote(p) {
  p.write(join(p.bin, 'gh'), GH)
  await p.sh('git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -q origin main')
}

test('a failed item is rolled back before the next begins, and its pull request is a draft', async (t) => {
  const steps = named({
    edit: shell('test ! -e bad; touch {{item}}; echo {{item}} >> pkg/a.txt'),
    test: shell('test {{item}} != bad'),
  })
  const p = await repo(t, { all: each(['a', 'bad', 'c'], steps, { commit: 'Do {{item}}' }) }, { onSuccess: 'pr' })
  await withRemote(p)
  const { branch } = (await p.run()).json.worktree
  assert.equal(await p.sh(`git ls-tree -r --name-only origin/${branch}`), 'a\nc\npkg/a.txt')
  assert.equal(await p.sh(`git show origin/${branch}:pkg/a.txt`), 'old\na\nc')
  assert.equal(await p.sh(`git log --format=%s origin/${branch}`), 'Do c\nDo a\nstart')
  assert.match(p.read('~/gh-calls'), /^--draft$/m)
})

test('a skipped worker is rolled back, and a skipped command is not', async (t) => {
  const steps = {
    worker: bash("touch half; echo 'RESULT: failed'", { onError: 'skip' }),
    command: { ...shell('touch fixed; exit 1'), onError: 'skip' },
  }
  const p = await repo(t, steps, MERGE)
  await p.run()
  assert.deepEqual([await p.sh('git ls-files'), p.requests.length], ['fixed\npkg/a.txt', 2])
})

test('a rollback restores links, modes and odd names, and leaves a submodule alone', async (t) => {
  const damage = 'rm link "é x"; chmod -x tool; ln -s tool "new link"; git add -A; exit 1'
  const p = await repo(
    t,
    { all: each([damage, 'touch done'], named({ it: { ...shell('sh -e'), stdin: '{{item}}' } })) },
    MERGE,
  )
  await p.sh(`ln -s pkg link; touch "é x" tool; chmod +x tool; git add link "é x" tool
    git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub; mkdir sub; ${COMMIT} -m more`)
  await p.run()
  assert.equal(await p.sh('git diff --name-status HEAD~ HEAD'), 'A\tdone')
})

test('an edit at a gate is checked before the run goes on', async (t) => {
  const steps = {
    edit: shell('echo good > pkg/a.txt'),
    test: { ...shell('grep good pkg/a.txt'), check: true },
    gate: { action: 'approve' },
  }
  const p = await repo(t, steps, MERGE)
  const file = join((await p.run()).json.worktree.path, 'pkg/a.txt')
  writeFileSync(file, 'broken\n')
  assert.match((await p.cli('approve', '--json')).json.error, /test fails on the files as they are now/)
  assert.deepEqual([p.read('pkg/a.txt'), readFileSync(file, 'utf8')], ['old\n', 'broken\n'])
  writeFileSync(file, 'good too\n')
  await p.cli('resume')
  assert.equal(p.read('pkg/a.txt'), 'good too\n')
})

test('a base that moved is tested before the merge, and a command is never rerun on a guess', async (t) => {
  const steps = (check) => ({
    edit: shell('touch new'),
    test: { ...shell('echo ran >> ~/tests; test ! -e clash'), check },
    gate: { action: 'approve' },
  })
  const p = await repo(t, steps(undefined), MERGE)
  await p.run()
  const moved = await p.sh(`touch clash; git add clash; ${COMMIT} -m moved; git rev-parse HEAD`)
  assert.match((await p.cli('approve', '--json')).json.error, /test passed on other files .* "check: true"/)
  assert.equal(p.read('~/tests'), 'ran\n')

  p.write('a.loop', loopFile(steps(true), { worktree: true, ...MERGE }))
  assert.match((await p.cli('resume', '--json')).json.error, /test fails on the files as they are now/)
  assert.deepEqual([await p.sh('git rev-parse HEAD'), p.read('~/tests')], [moved, 'ran\nran\n'])
})

test('a test runs again after a second try that edited and then died', async (t) => {
  const steps = {
    edit: bash('echo good > pkg/a.txt'),
    test: shell('echo ran >> ~/tests; grep good pkg/a.txt'),
    judge: { action: 'verify', assert: 'It is neat', target: 'edit', tools: [] },
  }
  let verdict = 'RESULT: failed - untidy'
  const script = (request) => {
    if (request.tools.length === 0) return verdict
    if (!request.prompt.includes('untidy')) return replies(request)
    return request.toolResults.length > 0
      ? httpError(400, 'down')
      : replies({ ...request, prompt: 'echo bad > pkg/a.txt' })
  }
  const p = await repo(t, steps, MERGE, script)
  assert.equal((await p.run()).json.status, 'failed')
  verdict = 'RESULT: ok'
  await p.cli('resume')
  assert.deepEqual([p.read('pkg/a.txt'), p.read('~/tests')], ['good\n', 'ran\nran\n'])
})

test('lanes are reused, start with the ignored files, and hide what another item left', async (t) => {
  const steps = {
    install: shell('printf "deps\\ndist\\n" > .gitignore; mkdir deps; echo 1 > deps/lib'),
    all: each(
      ['a', 'b', 'c', 'd', 'e'],
      named({ it: shell('test ! -e dist; mkdir dist; cp deps/lib {{item}}; echo 2 > deps/lib; pwd >> ~/lanes') }),
      { concurrency: 2, continueOnError: false },
    ),
  }
  const p = await repo(t, steps, MERGE)
  await p.run()
  assert.equal(await p.sh('cat a b c d e; sort -u ~/lanes | wc -l'), '1\n1\n1\n1\n1\n2')
})

test('a report that git ignores is kept and named, and prune says that it goes', async (t) => {
  const p = await repo(t, { write: shell('mkdir reports; echo found > reports/audit.md') })
  p.write('.git/info/exclude', 'reports\n')
  const { stdout, stderr } = await p.cli('run', 'a.loop')
  const [, folder] = /git ignores reports, which is kept in (.+)/.exec(stdout + stderr)
  assert.equal(readFileSync(join(folder, 'reports/audit.md'), 'utf8'), 'found\n')
  assert.match((await p.cli('prune')).stdout, /kept: reports\nDeleted 1 run/)
})

test('snapshots leave no trace in the repo, and a resume outside a worktree names what changed', async (t) => {
  const steps = { edit: bash('echo new > b.txt'), test: shell('true'), last: shell('test -e ~/ready') }
  const p = await repo(t, steps, { worktree: false, workdir: '.', mode: 'strict' })
  const traces = () => p.sh('git count-objects; git for-each-ref; git ls-files --stage')
  const before = await traces()
  await p.run()
  p.write('b.txt', 'by hand\n')
  p.write('~/ready', '')
  const { stdout, stderr, code } = await p.cli('resume')
  assert.match(stdout + stderr, /changed while the run waited: b\.txt[\s\S]*not run again on those changes: test/)
  assert.deepEqual([code, p.read('b.txt'), p.requests.length, await traces()], [0, 'by hand\n', 2, before])
})

test('an old git is refused by its version, and a branch named loop is no obstacle', async (t) => {
  const p = await repo(t, { write: shell('touch new') })
  await p.sh('git branch loop')
  assert.match((await p.run()).json.worktree.branch, /^loop-sdk\//)
  const git = await p.sh('command -v git')
  p.write(join(p.bin, 'git'), `#!/bin/sh\ncase "$*" in *version) echo git version 2.9.5;; *) exec ${git} "$@";; esac`)
  assert.match((await p.run()).json.error, /needs git 2\.34 or later, and this is git 2\.9/)
})

test('the time that a lane takes to make does not count against a step', async (t) => {
  const steps = named({ it: { ...shell('touch {{item}}'), timeout: '2s' } })
  const p = await repo(t, { all: each(['a', 'b'], steps, { concurrency: 2, continueOnError: false }) }, MERGE)
  const git = await p.sh('command -v git')
  p.write(join(p.bin, 'git'), `#!/bin/sh\ncase "$*" in *"worktree add"*item*) sleep 2.5;; esac\nexec ${git} "$@"`)
  await p.run()
  assert.equal(await p.sh('git ls-files'), 'a\nb\npkg/a.txt')
})

test('a rollback spares folders and ignored files of earlier steps, whatever the item did to .gitignore', async (t) => {
  const it = shell('echo hi > out/{{item}}; test {{item}} != a || { echo hid > .gitignore; touch hid; exit 1; }')
  const steps = {
    prepare: shell('mkdir out; echo deps > .gitignore; touch deps'),
    all: each(['a', 'b'], named({ it })),
    last: shell('test -e deps'),
  }
  const p = await repo(t, steps, MERGE)
  await p.run()
  assert.equal(await p.sh('git ls-files; cat .gitignore'), '.gitignore\nout/b\npkg/a.txt\ndeps')
})

test('an item goes on with its folders, its ignored files and the edits in its lane', async (t) => {
  for (const continueOnError of [false, true]) {
    const steps = named({
      build: shell('mkdir -p out; echo paid > {{item}}; touch built; echo {{item}} >> ~/ran'),
      test: shell(`pwd > ~/lane; test -e ~/fixed; test -e built; ${continueOnError ? '' : 'test -d out'}`),
    })
    const p = await repo(t, { all: each(['a'], steps, { concurrency: 2, continueOnError }) }, MERGE)
    p.write('.git/info/exclude', 'built\n')
    await p.run()
    if (!continueOnError) await p.sh('cd "$(cat ~/lane)"; echo mine >> a')
    await p.sh('touch ~/fixed')
    await p.cli('resume')
    assert.deepEqual([p.read('a'), p.read('~/ran')], [continueOnError ? 'paid\n' : 'paid\nmine\n', 'a\n'])
  }
})

test("an item's nested repo stops the run, and outlives a resume", async (t) => {
  const it = shell(`pwd > ~/lane; git init -q lib; cd lib; touch f; git add f; ${COMMIT} -m work`)
  const p = await repo(t, { all: each(['a'], named({ it }), { concurrency: 2 }) }, MERGE)
  for (const command of [['run', 'a.loop'], ['resume']])
    assert.match((await p.cli(...command, '--json')).json.error, /lib is a repo of its own/)
  assert.equal(await p.sh('git -C "$(cat ~/lane)/lib" log --format=%s'), 'work')
})

test('kept files come back beside those that git has tracked since', async (t) => {
  const write = shell('mkdir logs; touch logs/run.log new')
  const p = await repo(t, { write }, MERGE)
  p.write('.git/info/exclude', '*.log\n')
  await p.run()
  await p.sh(`mkdir logs; touch logs/README; git add logs; ${COMMIT} -m logs`)
  p.write('a.loop', loopFile({ write, more: shell('cp logs/run.log more') }, { worktree: true, ...MERGE }))
  await p.cli('resume')
  assert.equal(await p.sh('git ls-files'), 'logs/README\nmore\nnew\npkg/a.txt')
})
