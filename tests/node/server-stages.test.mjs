// Stage lists, on the real `claude`, git and sandbox. `gh` is a script, as it has no server to talk to.

import assert from 'node:assert/strict'
import { readFileSync, symlinkSync } from 'node:fs'
import { test } from 'node:test'
import { findProgram } from '../../xtask/conda.mjs'
import { call, project, until } from '../kit/index.mjs'
import { serve } from '../kit/server.mjs'

const GH = `#!/bin/sh
[ "$1" = auth ] && exit 0
[ -e "$HOME/pr" ] && printf 'a pull request for branch "x" into branch "main" already exists:\\nhttps://git.example/pull/1\\n' >&2 && exit 1
echo "$@" > "$HOME/pr"
echo https://git.example/pull/1`

/** An objective that starts with `$ ` is a command for the worker to run. */
const obey = ({ prompt, toolResults }) =>
  toolResults[0]?.text ?? (prompt.startsWith('$ ') ? call('Bash', { command: prompt.slice(2).split('\n')[0] }) : 'Done')
const build = (objective, name = 'work') => ({ name, agent: 'build', objective })

async function repo(t, replies = obey) {
  const p = await project(t, {
    replies,
    files: { 'a.txt': 'old\n', '~/.gitconfig': '[user]\nname=t\nemail=t@example.com' },
  })
  p.write(`${p.bin}/gh`, GH)
  const sh = async (script) => {
    const { code, stdout, stderr } = await p.exec('sh', ['-ec', script])
    assert.equal(code, 0, stderr)
    return stdout.trim()
  }
  await sh(
    'git init -qb main; git add .; git commit -qm start; git init -q --bare ~/remote; git remote add origin ~/remote',
  )
  const server = await serve(p)
  const once = async (definition, request) => {
    const { id } = await server.loop.upsert({ name: 'a', ...definition })
    return server.settled(await server.loop.run({ id, ...request }))
  }
  return { p, sh, once, ...server }
}

test('the nightly example runs to a pushed branch, and later stages see what earlier ones found', async (t) => {
  const { p, sh, url, loop } = await repo(t, [
    'one test fails',
    'a.txt is stale',
    call('Bash', { command: 'echo new > a.txt' }),
    'Fixed',
  ])
  const example = readFileSync(new URL('../../examples/server/nightly.mjs', import.meta.url), 'utf8')
  const { code, stderr } = await p.script(example.replace('http://127.0.0.1:4096', url))
  assert.equal(code, 0, stderr)
  const [{ lastRun, enabled }] = await until(
    async () => (await loop.list()).filter((it) => it.lastRun.finishedAt).at(0) && loop.list(),
  )
  const { status, branch, pullRequest, costUsd } = lastRun
  assert.deepEqual(
    [status, branch, pullRequest, enabled],
    ['completed', 'chore/nightly-qa', 'https://git.example/pull/1', false],
  )
  assert.deepEqual(
    [await sh(`git -C ~/remote show ${branch}:a.txt`), p.read('a.txt'), await sh('git status --short')],
    ['new', 'old\n', ''],
  )
  assert.match(p.read('~/pr'), /--head chore\/nightly-qa --base main/)
  assert.deepEqual([p.requests[1].tools.toSorted(), p.requests[2].tools.length], [['Glob', 'Grep', 'Read'], 8])
  assert.match(p.requests[2].prompt, /one test fails.*a\.txt is stale/s)
  assert.deepEqual([costUsd > 0, (await loop.costs())[0].costUsd], [true, costUsd])

  const { events, graph } = await loop.getRun({ runID: lastRun.id })
  assert.deepEqual([graph.length, events.find((it) => it.kind === 'tool_use').detail], [3, 'echo new > a.txt'])
})

test('a named branch is continued, with what was pushed to it and what its base has gained', async (t) => {
  const { sh, once } = await repo(t)
  const run = (command) => once({ worktree: { branch: 'chore/a' }, createPR: true, stages: [build(`$ ${command}`)] })
  await run('echo 1 > one')
  await sh('git clone -qb chore/a ~/remote ~/clone; cd ~/clone; touch review; git add .; git commit -qm r; git push -q')
  await sh(
    'touch later; git add later; git commit -qm later; git switch -qc mine; touch private; git add private; git commit -qm p',
  )
  assert.equal((await run('touch junk; echo RESULT: failed')).status, 'failed')
  const second = await run('echo 2 > two')
  assert.deepEqual([second.status, second.pullRequest], ['completed', 'https://git.example/pull/1'])
  assert.equal(await sh('git -C ~/remote ls-tree --name-only chore/a | xargs'), 'a.txt later one review two')

  const head = await sh('git rev-parse chore/a')
  assert.deepEqual([(await run('true')).branch, await sh('git rev-parse chore/a')], [undefined, head])
  assert.equal(await sh('git branch --list "loop/*" | wc -l'), '1')
  await sh('git switch -q chore/a')
  assert.match((await run('touch three')).error, /chore\/a is checked out/)
})

test('a commit that reaches a named branch as a run ends is kept', async (t) => {
  const { p, sh, once } = await repo(t)
  await sh(
    'git switch -qc rival; touch rival; git add rival; git commit -qm rival; git switch -q main; git branch chore/a',
  )
  const rival = '[ -e ~/raced ] || { touch ~/raced; /usr/bin/git update-ref refs/heads/chore/a rival; }'
  p.write(
    `${p.bin}/git`,
    `#!/bin/sh\ncase "$*" in *chore/a*loop/* | *loop/*chore/a*) ${rival};; esac\nexec /usr/bin/git "$@"`,
  )
  const run = await once({ worktree: { branch: 'chore/a' }, stages: [build('$ touch ours')] })
  assert.deepEqual([run.status, await sh('git ls-tree --name-only chore/a | xargs')], ['completed', 'a.txt ours rival'])
})

test('a run whose server stops between its push and its pull request is seen through', async (t) => {
  const { p, loop, stop } = await repo(t)
  p.write('.git/hooks/pre-push', '#!/bin/sh\ntouch ~/pushing; until [ -e ~/go ]; do sleep 0.05; done')
  const { id } = await loop.upsert({ name: 'a', createPR: true, stages: [build('$ touch ours')] })
  const run = await loop.run({ id })
  await until(() => p.exists('~/pushing'))
  await stop('SIGKILL')
  p.write('~/go', '')
  const { status, pullRequest } = await (await serve(p)).settled(run)
  assert.deepEqual([status, pullRequest, p.requests.length], ['completed', 'https://git.example/pull/1', 2])
})

test('a run that has completed is not resumed', async (t) => {
  const { once, client } = await repo(t)
  const { id } = await once({ worktree: { branch: 'chore/a' }, stages: [build('$ touch ours')] })
  assert.match((await client.resumeRun({ runID: id })).error?.data.message, /has completed/)
})

test('a stage that spends its token budget stops there, and goes on once the budget is raised', async (t) => {
  const greedy = { ...call('Read', { file_path: 'a.txt' }), usage: { input: 900 } }
  const { p, once, loop, settled } = await repo(t, ({ prompt, toolResults }) =>
    prompt[0] === 'b' && toolResults.length === 0 ? greedy : 'Done',
  )
  const stages = (tokenBudget) => [build('a', 'Step one'), { ...build('b', '日本'), tokenBudget }, build('c')]
  const run = await once({ stages: stages(500) })
  assert.deepEqual([run.status, run.failedStep, run.limitReached], ['failed', 'stage-2', true])
  assert.ok(!p.requests.some(({ prompt }) => prompt.startsWith('c')))

  await loop.update({ id: run.loopID, stages: stages(5000), timeoutMs: 60_000 })
  const resumed = await settled(await loop.resumeRun({ runID: run.id }))
  assert.deepEqual([resumed.status, resumed.steps[0].path], ['completed', 'Step-one'])
  assert.equal(p.requests.filter(({ prompt }) => prompt === 'a').length, 1)
})

test("a project's agents, and any text, reach the worker", async (t) => {
  const { p, once } = await repo(t)
  const tester = { tools: ['Bash(npm test:*)'], model: 'claude-haiku-5-5', prompt: 'Be brief.' }
  p.write('.loop/settings.json', `\ufeff// Ours\r\n${JSON.stringify({ agents: { tester } })}`)
  const objective = '\n## x\n---\n"\\ \u0085\u2028\u007f\ufeff 😀 # {{topic}}'
  const run = await once(
    { stages: [{ name: 'a', agent: 'tester', objective }], vars: { topic: 'old' } },
    { vars: { topic: 'new' } },
  )
  const [{ prompt, tools, model }] = p.requests
  assert.deepEqual(
    [run.status, prompt, tools, model],
    ['completed', `Be brief.\n\n${objective.replace('{{topic}}', 'new')}`, ['Bash'], tester.model],
  )
})

test('a run continues a claude session, and is charged only for its own part', async (t) => {
  const { p, once } = await repo(t)
  const { json } = await p.exec('claude', ['-p', '--output-format', 'json'], { input: 'Remember the walrus' })
  const run = await once(
    { worktree: true, stages: [build('Go on', 'a'), build('And on', 'b')] },
    { sessionID: json.session_id },
  )
  assert.match(p.requests[2].raw, /Remember the walrus.*Go on.*And on/s)
  assert.deepEqual([run.status, run.costUsd.toFixed(6)], ['completed', (2 * json.total_cost_usd).toFixed(6)])
  const lost = await once({ stages: [build('Go on')] }, { sessionID: '3f2a9c1e-0000-4000-8000-000000000000' })
  assert.deepEqual([lost.status, p.requests.length], ['failed', 3])
  assert.match(lost.error, /No conversation found/)
})

test('a worktree that cannot be made fails the run before anything is paid for', async (t) => {
  const { p, sh, once } = await repo(t)
  await sh('rm -rf .git')
  const run = await once({ worktree: true, stages: [build('$ touch x')] })
  assert.deepEqual([run.status, p.requests.length], ['failed', 0])
  assert.match(run.error, /needs a git repo/)
})

const programs = { bwrap: findProgram('bwrap'), socat: findProgram('socat') }
const skip = !(programs.bwrap && programs.socat) && 'needs bwrap and socat'

test('a sandbox holds the worker to its directory, or fails the run', { skip }, async (t) => {
  const calls = (p) => [
    {
      tool: 'Bash',
      input: { command: 'sh work.sh', dangerouslyDisableSandbox: true },
    },
    ...['written', '~/written', '.loop/written', '.git/loop-sdk/.loop/runs/written'].map((name) => ({
      tool: 'Write',
      input: { file_path: p.path(name), content: '' },
    })),
    { tool: 'Grep', input: { pattern: 'lsk_', path: p.path('~/.loopdeloop'), output_mode: 'content' } },
  ]
  const { p, once, token } = await repo(t, ({ toolResults }) => (toolResults.length > 0 ? 'Done' : { calls: calls(p) }))
  p.write('work.sh', 'touch in ~/out .loop/out .git/loop-sdk/out; cat ~/.loopdeloop/servers/*')
  const definition = { sandbox: true, stages: [build('Go')] }
  if ((await p.exec('sh', ['-c', 'command -v bwrap && command -v socat'])).code !== 0) {
    const refused = await once(definition)
    assert.deepEqual([refused.status, p.requests.length], ['failed', 0])
    assert.match(refused.error, /sandbox required but unavailable/i)
  }
  for (const [name, path] of Object.entries(programs)) symlinkSync(path, `${p.bin}/${name}`)
  const run = await once(definition)
  assert.equal(run.status, 'completed', run.error)
  const made = ['in', 'written', '~/out', '~/written', '.loop/out', '.loop/written'].filter(p.exists)
  made.push(...['.git/loop-sdk/out', '.git/loop-sdk/.loop/runs/written'].filter(p.exists))
  assert.deepEqual([made, p.requests[1].raw.includes(token)], [['in', 'written'], false])
})
