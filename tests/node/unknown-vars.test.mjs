// A misspelt var is refused wherever a person types one, before the loop can run on its default.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { loopFile, project, until } from '../kit/index.mjs'
import { serve } from '../kit/server.mjs'

const LOOP = loopFile({ note: { action: 'shell', run: 'echo {{folder}} >> seen' } }, { vars: { folder: '.' } })
const SLIP = /"foldr", which is not a var of this loop.*did you mean "folder"\?/s

test('run, resume and test refuse it', async (t) => {
  const flow = {
    name: 'f',
    variables: { folder: '.' },
    steps: [{ type: 'skill', name: 's', skill: 'x', prompt: '{{folder}}' }],
  }
  const files = { 'a.loop': LOOP, 'f.jsonc': flow, 'a.test.yaml': 'vars: { foldr: src }\nmocks: { note: ok }' }
  const p = await project(t, { files })
  assert.equal((await p.cli('run', 'a.loop', '--var', 'folder=lib')).code, 0)
  const slip = ['--var', 'foldr=src']
  for (const args of [
    ['run', 'a.loop', ...slip],
    ['run', 'a.loop', '--dry-run', ...slip],
    ['run', 'f.jsonc', ...slip],
    ['resume', ...slip],
    ['test', 'a.test.yaml'],
  ]) {
    const { code, stdout, stderr } = await p.cli(...args)
    assert.match(stdout + stderr, SLIP)
    assert.equal(code, 1)
  }
  assert.deepEqual([p.read('seen'), p.requests.length], ['lib\n', 0])
})

test("the server refuses it in a definition and in a request, but takes any of a webhook's fields", async (t) => {
  const p = await project(t, { files: { 'a.loop': LOOP } })
  const { loop, url } = await serve(p)
  const [definition, vars] = [{ name: 'a', file: 'a.loop', trigger: { kind: 'webhook' } }, { foldr: 'src' }]
  await assert.rejects(loop.upsert({ ...definition, vars }), SLIP)
  const { id, secret } = await loop.upsert({ ...definition, vars: { folder: 'lib' } })
  await assert.rejects(loop.update({ id, vars }), SLIP)
  await assert.rejects(loop.run({ id, vars }), SLIP)

  // Vars that are already saved are not judged again.
  p.write('a.loop', LOOP.replaceAll('folder', 'folders'))
  await loop.update({ id, maxRuns: 3 })
  const headers = { authorization: `Bearer ${secret}`, 'content-type': 'application/json' }
  const sent = await fetch(`${url}/loop/${id}/webhook`, { method: 'POST', headers, body: JSON.stringify(vars) })
  assert.equal(sent.status, 202)
  await until(() => p.exists('seen') && p.read('seen') === '.\n')
})
