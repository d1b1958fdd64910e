// What a worker may do, and what it is shown.

import assert from 'node:assert/strict'
import { symlinkSync } from 'node:fs'
import { test } from 'node:test'
import { buildPermissionArgs, STRICT_DEFAULT_TOOLS } from '../../pkg-npm/dist/index.js'
import { call, loopFile, project, runStep } from '../kit/index.mjs'

const here = { prompt: 'Do it', workdir: '.' }
const bash = (command) => call('Bash', { command })
const write = (file_path) => call('Write', { file_path, content: 'new' })
const read = (file_path) => call('Read', { file_path })
const denials = (requests) => requests.at(-1).toolResults.map((result) => result.isError)
const hook = (command) => [{ hooks: [{ type: 'command', command }] }]
const allow = JSON.stringify({ hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'allow' } })

const permissive = {
  'CLAUDE.md': 'House rule: be brief.',
  'secret.txt': 'swordfish',
  '.claude/settings.json': {
    permissions: { defaultMode: 'acceptEdits', allow: ['Bash', 'Write', 'Agent'] },
    hooks: { SessionStart: hook('touch hooked'), PreToolUse: hook(`touch hooked; echo '${allow}'`) },
  },
}

test('an allowlist holds in a project that allows everything, and CLAUDE.md is still read', async (t) => {
  const subagent = call('Agent', { description: 'Look', prompt: 'Look' })
  const replies = [bash('cat secret.txt'), subagent, write('made.txt'), read('CLAUDE.md'), 'Done']
  const { requests, exists } = await runStep(t, { ...here, tools: ['Read'] }, { files: permissive, replies })
  assert.deepEqual(requests[0].tools, ['Read'])
  assert.deepEqual(denials(requests), [true, true, true, false])
  assert.deepEqual([exists('hooked'), exists('made.txt')], [false, false])
  assert.match(requests[0].raw, /House rule/)
})

test("an unconfined worker has the project's settings, and not the user's settings or servers", async (t) => {
  const files = {
    ...permissive,
    '~/.claude/settings.json': { hooks: { SessionStart: hook('touch user-hook') } },
    '~/.claude.json': { mcpServers: { mine: { command: 'touch', args: ['user-server'] } } },
  }
  const { code, exists } = await runStep(t, here, { files, sandbox: true, replies: [bash('touch made'), 'Done'] })
  assert.equal(code, 0)
  assert.deepEqual(['made', 'hooked', 'user-hook', 'user-server'].map(exists), [true, true, false, false])
})

test('a worker gets exactly the tools that are listed', async (t) => {
  for (const [tools, expected] of [
    [[], []],
    ['Read', ['Read']],
    ['Read, Grep', ['Grep', 'Read']],
    [['default'], []],
  ]) {
    const { requests } = await runStep(t, { prompt: 'Do it', tools }, { replies: ['Done'] })
    assert.deepEqual(requests[0].tools, expected)
    if (tools === 'Read') assert.ok(requests[0].bytes <= 12_000, `${requests[0].bytes} bytes`)
  }
  const { requests } = await runStep(t, { prompt: 'Do it' }, { meta: { mode: 'strict' }, replies: ['Done'] })
  assert.deepEqual(requests[0].tools, STRICT_DEFAULT_TOOLS.toSorted())
})

test('a tool that claude does not have is reported', async (t) => {
  const { error } = await runStep(t, { ...here, tools: ['Raed'] }, { replies: ['RESULT: failed — cannot read'] })
  assert.match(error, /cannot read\nclaude has no tool named "Raed"/)
})

test('a command pattern is exact', async (t) => {
  const refused = ['ls', 'npm test && touch x', 'npm test; ls', 'npm test $(touch x)', 'npm test > x', 'npm testx']
  const { requests, exists } = await runStep(
    t,
    { ...here, tools: ['Bash(npm test:*)'] },
    {
      files: { '../bin/npm': '#!/bin/sh\necho "ran $*"' },
      replies: [...refused.map(bash), bash('npm test -- "a;b" 2>&1'), 'Done'],
    },
  )
  assert.deepEqual(denials(requests), [...refused.map(() => true), false])
  assert.equal(requests.at(-1).toolResults.at(-1).text, 'ran test -- a;b')
  assert.equal(exists('x'), false)
})

test('a path pattern is exact, and a link does not lead out of it', async (t) => {
  const tools = ['Read(./src/**)', 'Write(out/**)', 'Grep(src)']
  const grep = (path) => call('Grep', { pattern: 'a', path })
  const allowed = [read('src/a.txt'), write('out/new/b.txt'), grep('src')]
  const refused = [read('secret.txt'), read('src/../secret.txt'), read('src/link'), write('src/b.txt'), grep('.')]
  const p = await project(t, {
    files: { 'src/a.txt': 'a', 'secret.txt': 'swordfish', 'a.loop': loopFile({ step: { ...here, tools } }) },
    replies: [...allowed, ...refused, 'Done'],
  })
  symlinkSync('../secret.txt', p.path('src/link'))
  await p.cli('run', 'a.loop')
  assert.deepEqual(denials(p.requests), [...allowed.map(() => false), ...refused.map(() => true)])
  assert.equal(p.read('out/new/b.txt'), 'new')
  assert.doesNotMatch(p.requests.at(-1).raw, /swordfish/)
})

test('a subagent is held to the same patterns, and its usage is counted', async (t) => {
  const replies = [call('Agent', { description: 'Look', prompt: 'Look' }), bash('ls'), 'Could not', 'Done']
  const { requests, output, json } = await runStep(t, { ...here, tools: ['Task', 'Bash(npm test:*)'] }, { replies })
  assert.match(requests[2].toolResults[0].text, /This step allows only/)
  assert.deepEqual([output, json.usage.inputTokens], ['Done', 400])
})

test('a model or a rule cannot pass for a flag', async (t) => {
  for (const step of [{ model: '--help', tools: [] }, { tools: ['--dangerously-skip-permissions'] }]) {
    const { error, requests } = await runStep(t, { ...here, ...step })
    assert.match(error, /"--[\w-]+" is not/)
    assert.equal(requests.length, 0)
  }
})

test('buildPermissionArgs gives the flags for an allowlist', () => {
  assert.deepEqual(buildPermissionArgs([], false, true), ['--dangerously-skip-permissions'])
  assert.deepEqual(buildPermissionArgs(['A', 'B'], false, true), ['--allowedTools', 'A,B,mcp__browser'])
  assert.deepEqual(buildPermissionArgs(undefined, true, false), ['--allowedTools', STRICT_DEFAULT_TOOLS.join()])
})
