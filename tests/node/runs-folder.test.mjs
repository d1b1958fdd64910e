// Where runs are kept in a git repo.

import assert from 'node:assert/strict'
import { lstatSync, readdirSync, realpathSync } from 'node:fs'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { call, loopFile, project, until } from '../kit/index.mjs'
import { serve } from '../kit/server.mjs'

const cli = fileURLToPath(new URL('../../pkg-npm/dist/cli.cjs', import.meta.url))
const shell = (run) => ({ action: 'shell', run })
const INIT = 'git init -q && git add . && git commit -q -m first'
const LOOP = loopFile({ a: shell('echo a >> ~/ran'), b: shell('test -e ~/fixed') })

async function setUp(t, files = {}, options = {}) {
  const given = { 'a.loop': LOOP, 'sub/a.loop': LOOP, '~/.gitconfig': '[user]\nname = a\nemail = a@example.com\n' }
  const p = await project(t, { ...options, files: { ...given, ...files } })
  p.write(`${p.bin}/loop`, `#!/bin/sh\nexec node '${cli}' "$@"\n`)
  const sh = async (script) => {
    const { code, stdout, stderr } = await p.exec('sh', ['-ec', script])
    assert.equal(code, 0, stderr)
    return stdout
  }
  const runsIn = async (directory) =>
    JSON.parse(await sh(`cd ${directory}; loop runs --json`)).map(({ status }) => status)
  return { ...p, sh, runsIn }
}

test('history survives git clean, also by a step, and git never lists it', async (t) => {
  const steps = { a: shell('echo a >> ~/ran'), clean: shell('git clean -ffdx'), b: shell('test -e ~/fixed') }
  const p = await setUp(t, { 'clean.loop': loopFile(steps) })
  await p.sh(`${INIT}; ! loop run a.loop; ! loop run clean.loop`)
  const journals = () => readdirSync(p.path('.loop/runs')).filter((id) => p.exists(`.loop/runs/${id}/journal.jsonl`))
  assert.deepEqual([journals().length, await p.sh('git status --porcelain')], [2, ''])
  await p.sh('git clean -ffdx; touch ~/fixed; loop resume')
  assert.deepEqual([await p.runsIn('.'), p.read('~/ran'), journals().length], [['completed', 'failed'], 'a\na\n', 2])
})

test('a run whose step starts the repo afresh can be resumed', async (t) => {
  for (const afresh of ['rm -rf .git; git init -q', 'rm -rf .git']) {
    const steps = { a: shell('echo a >> ~/ran'), afresh: shell(afresh), b: shell('test -e ~/fixed') }
    const p = await setUp(t, { 'afresh.loop': loopFile(steps) })
    await p.sh(`${INIT}; ! loop run afresh.loop; touch ~/fixed; loop resume`)
    assert.deepEqual([await p.runsIn('.'), p.read('~/ran')], [['completed'], 'a\n'])
  }
})

test('a project that is copied in from another repo takes no runs from this one', async (t) => {
  const [p, other] = [await setUp(t), await setUp(t)]
  await other.sh(`${INIT}; ! loop run a.loop`)
  await p.sh(`${INIT}; ! loop run a.loop; git clean -ffdx; cp -a ${other.dir}/.loop sub/`)
  assert.deepEqual([await p.runsIn('sub'), await p.runsIn('.')], [[], ['failed']])
})

test('each subfolder and linked worktree has its own runs', async (t) => {
  const p = await setUp(t)
  await p.sh(`${INIT}; git worktree add -q ../linked; (cd sub; ! loop run a.loop); touch ~/fixed`)
  await p.sh('git clean -ffdx; cd ../linked; loop run a.loop; test -z "$(git status --porcelain)"; git clean -ffdx')
  assert.deepEqual(await Promise.all(['.', 'sub', '../linked', '../linked/sub'].map(p.runsIn)), [
    [],
    ['failed'],
    ['completed'],
    [],
  ])
  assert.equal(p.exists('.loop'), false)
})

test('runs go with a project that is moved, and not with a copy of its folder', async (t) => {
  const p = await setUp(t)
  await p.sh(`${INIT}; (cd sub; ! loop run a.loop); cp -a sub copy; cp -a sub ../bare`)
  assert.deepEqual([await p.runsIn('copy'), await p.runsIn('sub')], [[], ['failed']])
  await p.sh('cd ../bare; ! loop run a.loop')
  assert.deepEqual([await p.runsIn('../bare'), await p.runsIn('sub')], [['failed'], ['failed']])

  await p.sh('mkdir deep; git mv sub deep/er; (cd deep/er; loop runs); git clean -ffdx; cp -a . ../moved')
  assert.deepEqual(await p.runsIn('../moved/deep/er'), ['failed'])
  await p.sh(`cd deep/er; loop runs; ${INIT}; loop runs; git clean -ffdx`)
  assert.deepEqual(await p.runsIn('deep/er'), ['failed'])
})

test('runs from before are moved into the git directory, even one that is going on', async (t) => {
  const wait = shell('touch ~/started; until test -e ~/fixed; do sleep 0.05; done')
  const p = await setUp(t, { 'wait.loop': loopFile({ wait }) })
  await p.sh('! loop run a.loop; cp -a .loop/runs ~/backup')
  const running = p.cli('run', 'wait.loop')
  await until(() => p.exists('~/started'))
  await p.sh(INIT)
  assert.deepEqual(await p.runsIn('.'), ['running', 'failed'])
  assert.equal(realpathSync(p.path('.loop/runs')), p.path('.git/loop-sdk/.loop/runs'))
  p.write('~/fixed', '')
  assert.equal((await running).code, 0)

  await p.sh('git clean -ffdx; mkdir .loop; cp -a ~/backup .loop/runs')
  assert.deepEqual(await p.runsIn('.'), ['completed', 'failed', 'failed'])
  assert.ok(lstatSync(p.path('.loop/runs')).isSymbolicLink())
})

test("a link of the user's own is followed", async (t) => {
  const p = await setUp(t)
  await p.sh(`${INIT}; mkdir .loop ~/disk; ln -s ~/disk .loop/runs; ! loop run a.loop`)
  await p.sh('mkdir ~/shared; ln -s ~/shared sub/.loop; cd sub; ! loop run a.loop')
  const counts = ['~/disk', '~/shared/runs'].map((folder) => readdirSync(p.path(folder)).length)
  assert.deepEqual([counts, p.exists('.git/loop-sdk')], [[2, 2], false])
})

test('a server goes on listing runs after the link is deleted', async (t) => {
  const p = await setUp(t)
  await p.sh(`${INIT}; ! loop run a.loop`)
  const { loop } = await serve(p)
  await until(async () => (await loop.recentRuns({})).length === 1)
  await p.sh('rm .loop/runs; touch ~/fixed; loop resume; loop run a.loop')
  await until(async () => (await loop.recentRuns({})).map(({ status }) => status).join() === 'completed,completed')
})

test('a worker that may write anywhere cannot write among the runs', async (t) => {
  const names = ['written', '.loop/runs/written', '.git/loop-sdk/.loop/runs/written']
  const writes = () => names.flatMap((name) => call('Write', { file_path: p.path(name), content: '' }).calls)
  const replies = ({ toolResults }) => (toolResults.length > 0 ? 'Done' : { calls: writes() })
  const files = { 'w.loop': loopFile({ w: { action: 'claudeCli', prompt: 'Go', workdir: '.' } }) }
  const p = await setUp(t, files, { replies, sandbox: true })
  await p.sh(`${INIT}; loop run w.loop`)
  assert.deepEqual(names.filter(p.exists), ['written'])
})
