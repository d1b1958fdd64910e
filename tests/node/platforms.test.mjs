// What differs on other systems and runtimes, as far as Node on Linux can be made to act like them.

import assert from 'node:assert/strict'
import { symlinkSync } from 'node:fs'
import { test } from 'node:test'
import { loopFile, mcpServer, project } from '../kit/index.mjs'
import { serve } from '../kit/server.mjs'

/** A project in which each Node process runs `source` first. */
async function preloading(t, source, options) {
  const p = await project(t, options)
  p.write('~/preload.cjs', source)
  p.env.NODE_OPTIONS = `--require ${p.path('~/preload.cjs')}`
  return p
}
const platform = (name) => `Object.defineProperty(process, 'platform', { value: '${name}' })`

test('on Windows, a worker or a command is refused, and a dry run works', async (t) => {
  const p = await preloading(t, platform('win32'), { replies: 'Done' })
  p.env.TEMP = p.tmp
  for (const step of [
    { prompt: 'Go', tools: [] },
    { action: 'shell', run: 'true' },
  ]) {
    p.write('a.loop', loopFile({ step }))
    assert.match((await p.cli('run', 'a.loop', '--json')).json.error, /do not run on Windows/)
    assert.equal((await p.cli('run', 'a.loop', '--dry-run')).code, 0)
  }
  assert.equal(p.requests.length, 0)
})

test('with no /proc, a live run keeps its lock in any time zone', async (t) => {
  const p = await preloading(t, platform('darwin'), { env: { TZ: '<+0330>-3:30' } })
  const { stdout, stderr } = await p.script(`import { Loop } from 'loop-sdk'
    import { spawnSync } from 'node:child_process'
    const options = { quiet: true, checkpointFile: 'run.json', resumeFrom: 'run.json' }
    const rival = () => spawnSync(process.execPath, [process.argv[1], 'rival'], { stdio: 'inherit' })
    await new Loop('a').step('a', () => process.argv[2] || rival()).run(options).catch((it) => console.log(it.message))`)
  assert.match(stdout, /process \d+/, stderr)
})

test('a worktree is known as ours under a home directory that is a link', async (t) => {
  const p = await project(t)
  symlinkSync(p.home, `${p.home}-link`)
  p.env.HOME = `${p.home}-link`
  await p.exec('sh', ['-c', 'git init; git -c user.name=t -c user.email=t@example.com commit --allow-empty -m start'])
  const { stdout, stderr } = await p.script(`import { ensureWorktree, Loop } from 'loop-sdk'
    await new Loop('a').step('a', (ctx) => {
      const path = ensureWorktree(ctx, '.', 'a')
      console.log(ensureWorktree(ctx, path, 'a') === path)
    }).run({ quiet: true })`)
  assert.equal(stdout + stderr, 'true\n')
})

test("the server stops cleanly where an HTTP server's close() returns nothing, as on Bun", async (t) => {
  const source = `const { prototype } = require('node:http').Server, { close } = prototype
    prototype.close = function () { close.call(this) }`
  const { code, stderr } = await (await serve(await preloading(t, source))).stop()
  assert.deepEqual([code, stderr], [143, ''])
})

test("on Deno, the program that starts Codex's MCP servers gets the permissions that it needs", async (t) => {
  const source = "process.versions.deno = '2'; process.execPath = process.env.HOME + '/deno'"
  const files = {
    '~/deno': '#!/bin/sh\n[ "$1 $2" = "run -A" ] && shift 2 && exec node "$@"',
    'a.loop': loopFile({ a: { action: 'codexCli', prompt: 'Go', mcp: { a: mcpServer() } } }),
  }
  const p = await preloading(t, source, { files, replies: 'Done' })
  assert.equal((await p.cli('run', 'a.loop', '--json')).json.error, undefined)
})
