// Neovim drives the language server, set up as docs/editors.md says.

import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { findProgram } from '../../xtask/conda.mjs'
import { loopFile, project } from '../kit/index.mjs'

const nvim = findProgram('nvim')
const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8')

const TEXT = `---
name: 😀
---
## gather
action: claudeCli
prompt: p

## say
action: log
message: "😀😀 {{gahter}} é {{gather}}"

## more
action: subloop
loop: inner.loop
`.replaceAll('\n', '\r\n')

const SESSION = `
vim.cmd.edit('a.loop')
local seen = {}
local function problems(count)
  assert(vim.wait(30000, function() return #vim.diagnostic.get(0) == count end), 'never had ' .. count .. ' problems')
  return vim.tbl_map(function(it)
    return it.code .. ' ' .. vim.api.nvim_buf_get_text(0, it.lnum, it.col, it.end_lnum, it.end_col, {})[1]
  end, vim.diagnostic.get(0))
end
local function go(pattern)
  vim.cmd('1')
  assert(vim.fn.search(pattern) > 0, pattern)
end
local function ask(method)
  local params = vim.lsp.util.make_position_params(0, 'utf-16')
  return vim.lsp.get_clients()[1]:request_sync('textDocument/' .. method, params, 30000, 0).result
end

seen.problems = problems(1)
go('gahter')
vim.lsp.buf.code_action({ apply = true })
problems(0)

go('é {{\\\\zsgather')
seen.hover = ask('hover').contents.value
seen.definition = ask('definition').range.start
seen.offers = vim.tbl_map(function(it) return it.label end, ask('completion'))
seen.outline = vim.tbl_map(function(it) return it.name end, ask('documentSymbol'))
seen.tokens = #ask('semanticTokens/full').data
vim.lsp.buf.rename('found')
assert(vim.wait(30000, function() return vim.fn.getline(4) == '## found' end), 'never renamed')
vim.cmd.write()

go('inner')
seen.file = ask('definition').uri
vim.cmd('normal! i😀')
seen.edited = problems(1)

vim.cmd('edit! inner.loop')
assert(vim.wait(30000, function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end), 'never attached')
vim.cmd('bwipeout! a.loop')
go('## \\\\zswait')
seen.renames = vim.tbl_map(function(name)
  local params = vim.tbl_extend('force', vim.lsp.util.make_position_params(0, 'utf-16'), { newName = name })
  local answer = vim.lsp.get_clients()[1]:request_sync('textDocument/rename', params, 30000, 0)
  return answer.err and answer.err.message or 'renamed'
end, { 'found', 'p' })
io.stdout:write(vim.json.encode(seen))
`

test('an editor gets every answer, in a file with emoji and CRLF', { skip: !nvim && 'needs nvim' }, async (t) => {
  const setUp = /```lua\n(.*?)```/s.exec(read('../../docs/editors.md'))[1]
  const cli = new URL('../../pkg-npm/dist/cli.cjs', import.meta.url).pathname
  const inner = loopFile({ wait: { action: 'wait', ms: 1 } })
  const p = await project(t, { files: { 'a.loop': TEXT, 'inner.loop': inner, 'session.lua': setUp + SESSION } })
  p.write(`${p.bin}/loop-sdk`, `#!/bin/sh\nexec node '${cli}' "$@"\n`)
  const { code, stderr, json } = await p.exec(nvim, ['--clean', '--headless', '-l', 'session.lua'])
  assert.equal(code, 0, stderr)

  assert.deepEqual([json.problems, json.edited], [['unknown-ref gahter'], ['unreadable-loop 😀inner.loop']])
  assert.match(json.hover, /claudeCli/)
  assert.deepEqual([json.definition, json.file], [{ line: 3, character: 3 }, `file://${p.path('inner.loop')}`])
  assert.deepEqual([json.offers[0], json.outline], ['gather', ['gather', 'say', 'more']])
  assert.ok(json.tokens > 50)
  assert.deepEqual(json.renames, [`${p.path('a.loop')} runs with this file, and has the name "found"`, 'renamed'])
  assert.equal(p.read('a.loop'), TEXT.replaceAll(/ga(th|ht)er/g, 'found'))
})
