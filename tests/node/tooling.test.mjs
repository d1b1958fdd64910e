// `loop-mcp`, `install` and `doctor`.

import assert from 'node:assert/strict'
import { readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import Ajv from 'ajv'
import { loadLoopFile, parseLoopFile } from '../../pkg-npm/dist/index.js'
import { project } from '../kit/index.mjs'

const checkout = fileURLToPath(new URL('../..', import.meta.url))
const GOOD = '---\nname: a\n---\n## say\naction: log\nmessage: hi\n'

for (const entry of ['loop-mcp.cjs', 'mcp.js']) {
  test(`${entry} serves a real MCP client, and touches only valid loops in its folder`, async (t) => {
    const p = await project(t, { files: { 'outside.loop': 'SECRET', 'loops/notes.txt': '' } })
    symlinkSync(p.path('outside.loop'), p.path('loops/link.loop'))
    const client = new Client({ name: 'test', version: '0' })
    const args = [join(checkout, 'pkg-npm/dist', entry)]
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args, cwd: p.dir, env: { ...p.env, LOOP_DIR: 'loops' } }),
    )
    t.after(() => client.close())
    const use = async (name, input) => {
      const { isError, content } = await client.callTool({ name, arguments: input })
      return `${isError ? 'ERROR ' : ''}${content[0].text}`
    }

    assert.match(await use('write_loop', { filename: 'a', content: GOOD }), /^Wrote .*loops.a\.loop$/)
    assert.match(
      await use('write_loop', { filename: 'a.loop', content: GOOD.replace('log', 'lgo') }),
      /^ERROR [\s\S]*:5:9[\s\S]*did you mean "log"/,
    )
    assert.deepEqual(
      [
        await use('read_loop', { filename: 'a' }),
        await use('list_loops', {}),
        await use('validate_loop', { filename: 'a' }),
      ],
      [GOOD, 'a.loop', 'a is valid'],
    )
    for (const filename of ['../outside', p.path('outside.loop'), '..\\outside', 'link', '']) {
      for (const tool of ['write_loop', 'read_loop', 'validate_loop']) {
        assert.match(await use(tool, { filename, content: GOOD }), /^ERROR .*(plain file name|is a link)/)
      }
    }
    assert.deepEqual(
      [p.read('outside.loop'), readdirSync(p.path('loops'))],
      ['SECRET', ['a.loop', 'link.loop', 'notes.txt']],
    )
  })
}

test('install writes the skill once, and the loops in it and in the README are valid', async (t) => {
  const p = await project(t)
  const skill = '.claude/skills/loop-sdk/SKILL.md'
  await p.cli('install', 'skill')
  assert.match(p.read(skill), /^---\nname: loop-sdk\n[\s\S]*### `codexCli`/)
  for (const page of [p.read(skill), readFileSync(join(checkout, 'README.md'), 'utf8')]) {
    p.write('a.loop', /```markdown\n(.*?)```/s.exec(page)[1])
    assert.equal((await p.cli('validate', 'a.loop')).code, 0)
  }
  p.write(skill, 'mine')
  const again = await p.cli('install', 'skill')
  assert.deepEqual([again.code, /already installed/.test(again.stdout), p.read(skill)], [0, true, 'mine'])
  await p.cli('install', 'skill', '--force')
  assert.notEqual(p.read(skill), 'mine')
  assert.equal((await p.cli('install', 'other')).code, 2)
})

test('the schema takes the examples, and refuses what is missing', async (t) => {
  const p = await project(t)
  await p.cli('install', 'schema')
  const valid = new Ajv({ strictTypes: false }).compile(JSON.parse(p.read('.loop-sdk/loop.schema.json')))
  for (const name of readdirSync(join(checkout, 'examples')).filter((file) => file.endsWith('.loop'))) {
    assert.ok(valid(loadLoopFile(join(checkout, 'examples', name))), `${name}: ${JSON.stringify(valid.errors)}`)
  }
  const withStep = (step) => valid(parseLoopFile(`---\nname: a\n---\n## a\n${step}`))
  assert.deepEqual(
    [
      'action: verify',
      'action: verify\nprompt: x',
      'action: mine',
      'action: parallel\nsteps: [{name: b, action: log}]',
    ].map(withStep),
    [false, true, true, false],
  )
})

test('doctor says what is ready, and what to do about the rest', async (t) => {
  const p = await project(t, { files: { '~/.loopdeloop/mcp.json': '{' } })
  p.write(join(p.bin, 'gh'), '#!/bin/sh\nexit 1')
  const found = Object.fromEntries((await p.cli('doctor', '--json')).json.map((finding) => [finding.name, finding]))
  assert.deepEqual(
    ['claude', 'git', 'codex', 'gh', 'MCP registry'].map((name) => found[name].ready),
    [true, true, false, false, false],
  )
  assert.match(found.codex.detail, /not signed in.*codex login/)
})
