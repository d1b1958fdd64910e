// A worker's verdict and answer are read from its whole conversation, on the real programs.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { agentProject } from '../kit/agent.mjs'
import { call, loopFile, mcpServer, project, runStep } from '../kit/index.mjs'

const task = { prompt: 'Do it', tools: ['Read'] }
const read = call('Read', { file_path: 'a.txt' })
const WORKERS = {
  claude: { step: task, tool: read },
  codex: {
    step: { action: 'codexCli', prompt: 'Do it', tools: ['Bash'] },
    tool: call('exec_command', { cmd: 'true' }),
  },
}
const schema = { type: 'object', properties: { count: { type: 'number' } }, required: ['count'] }
const dear = { input: 1_000_000 }

for (const [name, { step, tool }] of Object.entries(WORKERS)) {
  test(`${name}: a failure stands when more is said after it`, async (t) => {
    const replies = [{ ...tool, text: 'RESULT: failed — no disk' }, 'That is all.']
    const { code, error } = await runStep(t, step, { replies })
    assert.deepEqual([code, error], [1, `${name} reported: no disk`])
  })

  test(`${name}: an answer that comes with the last tool call is the output`, async (t) => {
    const { output } = await runStep(t, step, { replies: [{ ...tool, text: 'It is 42.' }, 'RESULT: ok'] })
    assert.equal(output, 'It is 42.')
  })

  test(`${name}: a closing question succeeds with a warning, which a resume keeps`, async (t) => {
    const p = await runStep(t, step, { replies: ['I see two ways. Which do you prefer?'] })
    const message = `${name} ended with a question that nobody answered: Which do you prefer?`
    assert.deepEqual([p.code, p.json.warnings], [0, [{ path: 'step', message }]])
    assert.deepEqual((await p.cli('resume', '--json')).json.warnings, p.json.warnings)
    assert.equal(p.requests.length, 1)
  })
}

test('a turn that a Stop hook forces changes neither the verdict nor the answer', async (t) => {
  const command = '[ -e once ] && exit 0; touch once; echo more >&2; exit 2'
  const files = { '.claude/settings.json': { hooks: { Stop: [{ hooks: [{ type: 'command', command }] }] } } }
  const run = (first) =>
    runStep(t, { prompt: 'Do it', workdir: '.' }, { replies: [first, 'That is all.'], files, sandbox: true })
  const failed = await run('RESULT: failed — no disk')
  assert.deepEqual([failed.error, failed.requests.length], ['claude reported: no disk', 2])
  assert.equal((await run('It is 42.\nRESULT: ok')).output, 'It is 42.')
})

test('data that claude demands after a failure is no answer', async (t) => {
  const replies = ['RESULT: failed — no access', call('StructuredOutput', { count: 0 })]
  const { code, error, requests } = await runStep(t, { ...task, expect: { schema } }, { replies })
  assert.deepEqual([code, error, requests.length], [1, 'claude reported: no access', 2])
})

test("a judge's note on one check does not pass the step", async (t) => {
  const replies = [{ ...read, text: 'It builds.\n**Result:** OK\n\nNow the tests.' }, 'Three of the tests fail.']
  const { code, error } = await runStep(t, { action: 'verify', assert: 'All is well', tools: ['Read'] }, { replies })
  assert.deepEqual([code, error], [1, 'the judge gave no verdict. It said: Three of the tests fail.'])
})

test("a subagent's verdict is not the worker's", async (t) => {
  const delegate = call('Agent', { description: 'look', prompt: 'Look', subagent_type: 'general-purpose' })
  const replies = [delegate, 'RESULT: failed — not there', 'Found it myself.']
  const { output, requests } = await runStep(t, { ...task, tools: ['Agent'] }, { replies })
  assert.deepEqual([output, requests.length], ['Found it myself.', 3])
})

test('a reply that comes in pieces is whole, in a step, in -p and in query()', async (t) => {
  const pieces = [{ text: 'one tw', finish: 'max_tokens' }, { text: 'o thr', finish: 'max_tokens' }, 'ee']
  const p = await runStep(t, task, { replies: [...pieces, ...pieces, ...pieces] })
  assert.equal(p.output, 'one two three')
  assert.equal((await p.cli('-p', 'Count')).stdout, 'one two three\n')
  const { stdout } = await p.script(`
    import { query } from 'loop-sdk/query'
    for await (const message of query({ prompt: 'Count' })) if (message.type === 'result') console.log(message.result)`)
  assert.equal(stdout, 'one two three\n')
})

test('an answer that passes the budget is kept, and the next worker is refused', async (t) => {
  const p = await project(t, {
    replies: [{ text: 'It is 42.\nRESULT: ok', usage: dear }],
    files: { 'a.loop': loopFile({ first: task, second: task }, { budget: { usd: 0.05 } }) },
  })
  const { code, json } = await p.cli('run', 'a.loop', '--json')
  assert.deepEqual([code, json.outputs.first, json.failedStep, p.requests.length], [4, 'It is 42.', 'second', 1])

  const replies = [{ ...call('StructuredOutput', { count: 3 }), usage: dear }]
  const data = await runStep(t, { ...task, expect: { schema } }, { replies, meta: { budget: { usd: 0.05 } } })
  assert.deepEqual([data.code, data.output], [0, '{"count":3}'])
})

test('an answer that passes --max-cost is printed, and query() then takes no more turns', async (t) => {
  const p = await project(t, { replies: { text: 'It is 42.', usage: dear } })
  const { code, stdout } = await p.cli('-p', 'Count', '--max-cost', '0.05')
  assert.deepEqual([code, stdout], [0, 'It is 42.\n'])
  const { json } = await p.script(`
    import { query } from 'loop-sdk/query'
    const seen = []
    for await (const it of query({ prompt: ['One', 'Two'], options: { maxCost: 0.05 } })) if (it.type === 'result') seen.push(it)
    console.log(JSON.stringify(seen))`)
  assert.deepEqual([json[0].result, json[1].subtype], ['It is 42.', 'error_max_cost'])
  assert.equal(p.requests.length, 2)
})

test('-p warns of a closing question', async (t) => {
  const p = await project(t, { replies: ['Which do you prefer?'] })
  const { code, stderr } = await p.cli('-p', 'Do it')
  assert.equal(code, 0)
  assert.match(stderr, /^warning: claude ended with a question.*Which do you prefer\?$/m)
})

test('in JS, an empty list of tools allows nothing', async (t) => {
  const p = await project(t, { replies: [call('Bash', { command: 'touch ran' }), 'Done'], sandbox: true })
  const { json } = await p.script(`
    import { claudeCli, Context } from 'loop-sdk'
    const ctx = new Context({ logger: { write() {} } })
    console.log(JSON.stringify(await claudeCli(ctx, 'Do it', { tools: [], enforce: true, cwd: '.' })))`)
  assert.deepEqual([json.output, p.requests[0].tools, p.exists('ran')], ['Done', [], false])
})

const visit = (items) => ({
  action: 'each',
  items,
  steps: [{ name: 'keep', action: 'set-variable', key: 'kept', value: '{{item}}' }],
})

test('items, expect and paths find what a reply wraps in prose, also after a resume', async (t) => {
  const steps = {
    array: task,
    bullets: task,
    verdict: { ...task, expect: 'json' },
    facts: task,
    gate: { action: 'approve' },
    copy: { action: 'set-variable', key: 'files', value: '{{bullets}}' },
    first: visit('{{array}}'),
    second: visit('{{files}}'),
    count: { action: 'set-variable', key: 'n', value: '{{verdict.count}} {{facts.count}}' },
  }
  const replies = [
    'I found two.\n[\n  "a.js",\n  "b.js"\n]',
    'Hello!\n\n- `a.js`\n- b.js\n\nGood luck.',
    'Here it is.\n{"count": 1}',
    'I counted: {"count": 2}',
  ]
  const p = await project(t, { replies, files: { 'a.loop': loopFile(steps) } })
  assert.equal((await p.cli('run', 'a.loop')).code, 3)
  assert.match((await p.cli('approve')).stdout, /second: left out of the items: "Hello!" and "Good luck\."/)
  const { outputs } = (await p.cli('resume', '--json')).json
  assert.deepEqual([outputs.first, outputs.second, outputs.count], [['a.js', 'b.js'], ['a.js', 'b.js'], '1 2'])
  assert.equal(p.requests.length, 4)
})

test('two lists in a reply are an error that shows both', async (t) => {
  const p = await project(t, {
    replies: ['Fix:\n- a.js\n\nLeave:\n- b.js'],
    files: { 'a.loop': loopFile({ list: task, all: visit('{{list}}') }) },
  })
  const { json } = await p.cli('run', 'a.loop', '--json')
  assert.equal(json.error, '"items" is not a list: there is more than one list: "- a.js" and "- b.js"')
})

test("a command's lines stay as they are, and npm's banner is passed over", async (t) => {
  const diff = ['--- a/x.md', '- old', '+ new', '```json', '[1]', '```']
  const steps = {
    diff: { action: 'shell', run: 'cat x.diff' },
    npm: { action: 'shell', run: 'cat npm.txt' },
    lines: visit('{{diff}}'),
    files: visit('{{npm}}'),
  }
  const npm = '\n> app@1.0.0 files\n> node files.js\n\n["a.js"]\n'
  const p = await project(t, { files: { 'a.loop': loopFile(steps), 'x.diff': diff.join('\n'), 'npm.txt': npm } })
  const { outputs } = (await p.cli('run', 'a.loop', '--json')).json
  assert.deepEqual([outputs.lines, outputs.files], [diff, ['a.js']])
})

for (const [model, tool, tools] of [
  ['openai-compatible:qwen', call('mcp__a__echo', { text: 'hi' }), ['mcp__a']],
  ['claude-code:sonnet', read, ['Read']],
  ['codex:plain-model', WORKERS.codex.tool, ['Bash']],
]) {
  test(`${model}: an agent's answer is kept when its last message is empty`, async (t) => {
    const p = await agentProject(t, { replies: [{ ...tool, text: 'It is 42.' }, ' ', ' '] })
    const { output, error } = await p.step({ model, tools, mcp: { a: mcpServer() } })
    assert.deepEqual([error, output], [undefined, 'It is 42.'])
  })
}
