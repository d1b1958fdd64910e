import assert from 'node:assert/strict'
import { mkdtempSync, rmSync, truncateSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import * as sdk from '../../pkg-npm/dist/index.js'

const file = (meta, steps) => `---\nname: t\n${meta}\n---\n${steps}\n`
const validate = (...steps) => sdk.validateLoopSchema({ meta: { name: 't' }, steps })

test('the constants are plain values', () => {
  assert.ok(sdk.BUILTIN_ACTIONS.includes('set-variable'))
  assert.equal(sdk.MAX_SUBLOOP_DEPTH, 50)
  assert.equal(sdk.STRICT_DEFAULT_TOOLS.join(' '), 'Read Grep Glob Edit Write Bash WebFetch WebSearch')
})

test('parseLoopFile gives plain data, with unknown fields and actions kept', () => {
  const steps = '## heading\nname: own\naction: card\nall: [no, 1.10, .inf, 2024-01-02 03:04:05.6 +01:00]\n__proto__: 1'
  assert.deepEqual(sdk.parseLoopFile(file('extra:', steps)), {
    meta: { name: 't', extra: null },
    steps: [
      { name: 'own', action: 'card', all: ['no', 1.1, Infinity, new Date('2024-01-02T02:04:05.6Z')], ['__proto__']: 1 },
    ],
  })
})

test('parseLoopFile throws for a file without the outline of a loop', () => {
  for (const [text, message] of [
    ['## a\naction: log', /must begin with a YAML front-matter block/],
    ['---\n---\n## a\naction: log', /must include a "name" field/],
    [file('', '## x'), /Step "x" has no configuration/],
    [file('', '## x\nms: 1'), /Step "x" must have an "action" field/],
    [file('', ''), /has no steps defined/],
    [undefined, /expected the text of a .loop file/],
  ]) {
    assert.throws(() => sdk.parseLoopFile(text), message)
  }
})

test('loadLoopFile names the file and the cause', (t) => {
  const directory = mkdtempSync(join(tmpdir(), 'loop-files-'))
  t.after(() => rmSync(directory, { recursive: true }))
  const path = join(directory, 'a.loop')
  assert.throws(() => sdk.loadLoopFile(path), { code: 'ENOENT', message: /a\.loop: no such file/ })
  assert.throws(() => sdk.loadLoopFile(directory), /it is a directory/)
  writeFileSync(path, `\ufeff${file('', '## a\naction: wait')}`)
  assert.equal(sdk.loadLoopFile(path).steps[0].name, 'a')
  writeFileSync(path, file('', '## café\naction: wait'), 'latin1')
  assert.throws(() => sdk.loadLoopFile(path), /a\.loop: it is not UTF-8 text\. Save it as UTF-8/)
  truncateSync(path, 17 << 20)
  assert.throws(() => sdk.loadLoopFile(path), /larger than the limit of 16 MiB/)
})

test('validateLoopSchema lists errors in order, and no warnings', () => {
  const schema = sdk.parseLoopFile(file('', '## a\naction: card\n## b\naction: log\nmessage: {{nothing}}\nnote: x'))
  assert.deepEqual(sdk.validateLoopSchema(schema, ['card']), [])
  assert.deepEqual(sdk.validateLoopSchema(schema, ['cart']), ['step "a": unknown action "card" — did you mean "cart"?'])
  const [pattern, ...rest] = validate(
    { name: 'a', action: 'wait', ms: undefined, expect: { matches: '(' } },
    { name: 'a', action: 'log', message: () => {} },
    null,
  )
  assert.match(pattern, /^step "a": "expect" check "matches" is not a valid regular expression \(.*Unterminated group/)
  assert.deepEqual(rest, [
    'duplicate step name "a"',
    'step "a": "message" must be text, not a function — put text in quotes',
    'step: must be a map of fields, not empty',
  ])
})

test('validateLoopSchema reports objects that are not data', () => {
  const cycle = { name: 'a', action: 'parallel', steps: [] }
  cycle.steps.push(cycle)
  assert.deepEqual(validate(cycle), ['step > inline step: must be a map of fields, not an object that contains itself'])
  let deep = []
  for (let level = 0; level < 10_000; level++) deep = [deep]
  assert.deepEqual(validate(deep), ['the loop is nested past the limit of 128 levels'])
  const throwing = Object.defineProperty({}, 'name', { get: assert.fail })
  assert.deepEqual(validate(throwing), ['the loop holds a property that throws when read'])
  for (const junk of [undefined, 1n, 'text', { meta: 1, steps: {} }]) {
    assert.equal(sdk.validateLoopSchema(junk).length, 2)
  }
})

test('describeLoop follows the files that are reachable', () => {
  const text = file(
    'worktree: true\nbrowserProfile: "{{profile}}"\nmcp: [git]\nvars: {version: 1.10, __proto__: [1]}',
    `## a\naction: card\nmove: "{{zone}} {{version}} {{a.b}}"\nkey: "{{no}}"
## b\naction: each\nitems: "{{a}}"\nloop: ./in/child.loop\n## c\naction: sub\nloop: broken.loop`,
  )
  const deps = {
    'in/child.loop': file('', '## x\naction: subloop\nloop: ./leaf.loop\nvars: {v: "{{theirs}}"}'),
    'in/leaf.loop': file('session: browser\nbrowserMode: chrome', '## y\naction: subloop\nloop: child.loop'),
    'broken.loop': 'text',
    'unused.loop': file('', '## z\naction: wait'),
  }
  const { steps, maxAgentCalls, agentCallsFormula, ...needs } = sdk.describeLoop(text, deps)
  assert.deepEqual([steps.map(({ name }) => name), maxAgentCalls], [needs.stepNames, null])
  assert.equal(agentCallsFormula, 'calls(a) + items(b) × calls(child.loop) + calls(broken.loop)')
  assert.deepEqual(needs, {
    name: 't',
    mode: 'strict',
    needsBrowser: true,
    browserMode: 'cdp',
    browserProfile: '{{profile}}',
    cdpUrl: 'http://localhost:9222',
    mcp: ['git'],
    inputs: { version: '1.10', ['__proto__']: '[1]' },
    stepNames: ['a', 'b', 'c'],
    referencedVars: ['profile', 'zone'],
    reachableDeps: ['in/child.loop', 'in/leaf.loop'],
  })
  assert.deepEqual(sdk.describeSchema(sdk.parseLoopFile(text)).referencedVars, ['profile', 'zone'])
})

test('resolveMode never takes a misspelt mode for explore', () => {
  const metas = [{}, { onSuccess: 'merge' }, { mode: 'explore', worktree: true }, { mode: 'stict' }]
  assert.deepEqual(metas.map(sdk.resolveMode), ['explore', 'strict', 'explore', 'strict'])
})
