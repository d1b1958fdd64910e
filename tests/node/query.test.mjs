// `query()`, on the real `claude`.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { query, ToolCalls } from '../../pkg-npm/dist/query.js'
import { call, hang, httpError, isRunning, mcpServer, project } from '../kit/index.mjs'

const PRELUDE = `
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { collectText, isEvent, query, ToolCalls } from 'loop-sdk/query'
async function all(q, hear = () => {}) {
  const messages = []
  for await (const message of q) await hear(message, messages.push(message))
  return messages
}
const results = (messages) => messages.filter((it) => it.type === 'result')
const endings = (messages) => results(messages).map((it) => it.subtype)
const events = (messages, type) => messages.filter((it) => isEvent(it, type)).map((it) => it.event)
const read = (file) => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : null)
const until = async (check) => { while (!check()) await new Promise((resolve) => setTimeout(resolve, 20)) }
`

/** Runs a script in the project, which asserts for itself. It must exit by itself too. */
async function inside(p, source) {
  const { code, stdout, stderr } = await p.script(PRELUDE + source)
  assert.equal(code, 0, stderr)
  return stdout.trim()
}
const texts = ({ content }) => [content].flat().map((block) => block.text ?? block)
const said = ({ body }) =>
  body.messages
    .filter((it) => it.role === 'user')
    .flatMap(texts)
    .filter((it) => /^say /.test(it))
    .map((it) => it.slice(4).trim())
/** A message `say NAME=TEXT` has the model write that file. */
const writer = (p) => (request) => {
  const [name, content] = said(request).at(-1)?.split('=') ?? []
  const isAnswered = JSON.stringify(request.body.messages.findLast((it) => it.role === 'user')).includes('tool_result')
  const hasNew = JSON.stringify(request.body.messages.findLast((it) => it.role === 'user')).includes('"say ')
  const file_path = content && p().path(name)
  const calls = [...call('Read', { file_path }).calls, ...call('Write', { file_path, content }).calls]
  return content && (hasNew || !isAnswered) ? { calls } : 'ok'
}

const CODE = 'a "quoted" \\ line\n\t😀 é \u2028 \u0001 end\n'

test('code is the same wherever its JSON is cut', () => {
  const input = {
    file_path: 'content',
    nested: { content: 'no', list: ['"', { new_string: 'no' }] },
    old_string: CODE,
    new_string: `${CODE}\ud800`,
  }
  const plain = JSON.stringify(input, null, 1)
  const escaped = plain.replaceAll(
    /[\u0080-\uffff]|(?<=old)_/g,
    (it) => `\\u${it.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}`,
  )
  for (const json of [plain, escaped]) {
    const cuts = [[...json.split('')]]
    for (let a = 0; a <= json.length; a++) {
      for (let b = a; b <= Math.min(a + 13, json.length); b++)
        cuts.push([json.slice(0, a), json.slice(a, b), json.slice(b)])
    }
    for (const pieces of cuts) {
      const [tools, code] = [new ToolCalls(), { old_string: '', new_string: '' }]
      for (const partial_json of pieces) {
        const event = { type: 'tool_input_delta', id: '1', tool: 'Edit', partial_json }
        for (const { field, delta } of tools.push({ type: 'event', event }).filter((it) => it.kind === 'code')) {
          assert.ok(!/^[\udc00-\udfff]/.test(delta))
          code[field] += delta
        }
      }
      assert.deepEqual(code, { old_string: input.old_string, new_string: input.new_string }, JSON.stringify(pieces))
    }
  }
})

test('an option that would do nothing is refused', () => {
  for (const [options, why] of [
    [{ dbPath: 'x' }, /dbPath/],
    [{ background: 'detach' }, /background/],
    [{ agentMode: 'multitask' }, /agentMode/],
    [{ model: 'chatgpt/gpt-6' }, /only anthropic/],
    [{ cwd: '/no/such' }, /does not exist/],
    [{ model: 'anthropic/' }, /needs a name/],
    [{ maxCost: Number.POSITIVE_INFINITY }, /maxCost/],
  ]) {
    assert.throws(() => query({ prompt: 'x', options }), why)
  }
})

for (const includePartialToolInput of [false, true]) {
  test(`tool calls become updates, with includePartialToolInput: ${includePartialToolInput}`, async (t) => {
    const written = () => ({ ...call('Write', { file_path: p.path('a.txt'), content: CODE }), piece: 1 })
    const p = await project(t, { replies: [written, call('Bash', { command: 'echo one; exit 3' }), 'Done'] })
    await inside(
      p,
      `const options = { includePartialToolInput: ${includePartialToolInput}, allowedTools: ['Shell'], permissionMode: 'acceptEdits' }
      const [tools, messages] = [new ToolCalls(), await all(query({ prompt: 'Go', options: { ...options, model: 'anthropic/claude-sonnet-5-5' } }))]
      const updates = messages.flatMap((message) => tools.push(message))
      const kinds = (tool) => [...new Set(updates.filter((it) => it.call.tool === tool).map((it) => it.kind))].join(' ')
      const raw = options.includePartialToolInput ? ' input_delta' : ''
      assert.deepEqual([kinds('Write'), kinds('Shell')], ['start' + raw + ' code result file', 'start' + raw + ' output result'])
      const code = updates.filter((it) => it.kind === 'code')
      assert.deepEqual([code.map((it) => it.delta).join(''), code[0].field], [${JSON.stringify(CODE)}, 'contents'])
      const [write, shell] = events(messages, 'tool_result').map(({ id }) => tools.get(id))
      assert.deepEqual(write.fileModification, { filePath: process.cwd() + '/a.txt', before: null, after: write.input.contents })
      assert.deepEqual([write.status, shell.status, shell.outputText], ['done', 'failed', 'one'])
      assert.deepEqual([messages[0].model, messages[0].tools.includes('Shell')], ['anthropic/claude-sonnet-5-5', true])
      assert.deepEqual([collectText(messages), messages.at(-1).usage.total_tokens], ['Done', 330])`,
    )
  })
}

test("a long command's output arrives while it runs, and once", async (t) => {
  const command = 'echo é1; until [ -e go ]; do sleep 0.1; done; echo two'
  await inside(
    await project(t, { replies: [call('Bash', { command }), 'Done'] }),
    `const q = query({ prompt: 'Go', options: { allowedTools: ['Shell'] } })
    const messages = await all(q, (it) => isEvent(it, 'bash_output') && fs.writeFileSync('go', ''))
    assert.equal(events(messages, 'bash_output').map((it) => it.chunk).join('').trim(), 'é1\\ntwo')`,
  )
})

test('canUseTool is asked about every shell command, and only a plain allow allows', async (t) => {
  const commands = ['ls', 'rm keep', 'touch thrown', 'touch changed', 'touch session', 'touch unasked', 'touch denied']
  const settings = { permissions: { allow: ['Bash'], deny: ['Bash(touch denied)'] } }
  const replies = [
    ...commands.map((command) => call('Bash', { command })),
    'Done',
    call('Bash', { command: 'touch alone' }),
    'Done',
  ]
  const p = await project(t, { replies, files: { keep: '', '.loop/settings.json': settings } })
  const asked = await inside(
    p,
    `async function canUseTool(req, { signal }) {
      console.log(req.tool_name, req.command, signal.aborted)
      if (req.command.startsWith('rm ')) return { behavior: 'deny', message: 'No deletions' }
      if (req.command === 'touch thrown') throw new Error('oops')
      if (req.command === 'touch changed') return { behavior: 'allow', updatedInput: { command: 'true' } }
      return { behavior: 'allow', scope: req.command === 'touch session' ? 'session' : 'once' }
    }
    const [result] = results(await all(query({ prompt: 'Go', options: { permissionMode: 'ask', canUseTool } })))
    assert.deepEqual(result.permission_denials.map((it) => it.tool_name), ['Shell', 'Shell', 'Shell', 'Shell'])
    const alone = results(await all(query({ prompt: 'Go', options: { permissionMode: 'ask' } })))
    assert.deepEqual(alone.flatMap((it) => it.permission_denials).map((it) => it.tool_input.command), ['touch alone'])`,
  )
  assert.deepEqual(
    asked.split('\n'),
    commands.slice(0, 5).map((command) => `Shell ${command} false`),
  )
  assert.deepEqual(['keep', 'thrown', 'changed', 'session', 'unasked', 'denied', 'alone'].filter(p.exists), [
    'keep',
    'session',
    'unasked',
  ])
  assert.match(p.requests[2].toolResults[1].text, /No deletions/)
})

test('the modes decide what is written', async (t) => {
  const p = await project(t, { replies: writer(() => p), sandbox: true })
  await inside(
    p,
    `const q = query({ prompt: 'say default=1' })
    await all(q)
    const then = async (name) => { q.send('say ' + name + '=1'); await all(q) }
    await q.setPermissionMode('acceptEdits')
    for (const name of ['accepted', '../outside', '.loop/settings.json']) await then(name)
    for (const mode of ['ask', 'plan', 'agent']) { await q.setAgentMode(mode); await then(mode) }
    await assert.rejects(q.setPermissionMode('bypass'), /claude refused/)
    await all(query({ prompt: 'say ../bypass=1', options: { permissionMode: 'bypass' } }))
    await all(query({ prompt: 'say disallowed=1', options: { permissionMode: 'bypass', disallowedTools: ['Edit(dis*)'] } }))`,
  )
  const names = [
    'default',
    'accepted',
    '../outside',
    '.loop/settings.json',
    'ask',
    'plan',
    'agent',
    '../bypass',
    'disallowed',
  ]
  const tried = p.requests.filter((request) => request.toolResults.length > 0).map((request) => said(request).at(-1))
  assert.deepEqual(
    [...new Set(tried)],
    names.map((name) => `${name}=1`),
  )
  assert.deepEqual(names.filter(p.exists), ['accepted', 'agent', '../bypass'])
})

test('a plan and a question go to canUseTool, and an approved plan may be carried out', async (t) => {
  const options = ['a', 'b'].map((label) => ({ label, description: label }))
  const replies = [
    call('AskUserQuestion', { questions: [{ question: 'Which?', header: 'h', multiSelect: false, options }] }),
    ({ raw }) => call('Write', { file_path: /\/[^\s"]*\/plans\/[\w-]+\.md/.exec(raw)[0], content: 'The plan' }),
    call('ExitPlanMode'),
    () => call('Write', { file_path: p.path('done'), content: '' }),
    'Done',
  ]
  const p = await project(t, { replies })
  await inside(
    p,
    `const canUseTool = () => ({ behavior: 'allow', answers: { 'Which?': 'b' } })
    const messages = await all(query({ prompt: 'Go', options: { agentMode: 'plan', permissionMode: 'acceptEdits', canUseTool } }))
    const asked = messages.filter((it) => it.event?.request_id).map((it) => it.event)
    assert.deepEqual([asked.map((it) => it.type), asked[1].input.plan], [['async_question', 'plan_approval_request'], 'The plan'])`,
  )
  assert.deepEqual([p.exists('done'), /"Which\?"="b"/.test(p.requests[1].toolResults[0].text)], [true, true])
})

test('messages take turns, each on its model, and a steer joins the turn that runs', async (t) => {
  // claude tries a new model out before it switches.
  const answers = [call('Bash', { command: 'sleep 0.5' }), 'One', 'Two', 'Three']
  const p = await project(t, { replies: (request) => (said(request).length > 0 ? answers.shift() : 'ok') })
  await inside(
    p,
    `async function* messages() {
      yield 'say one'
      yield { content: 'say two', model: 'anthropic/claude-haiku-5-5' }
      yield 'say three'
    }
    const q = query({ prompt: messages(), options: { allowedTools: ['Shell'], appendSystemPrompt: 'Be a walrus', effort: 'low' } })
    const seen = await all(q, (it) => isEvent(it, 'tool_use') && q.send({ content: 'the steer', priority: 'now' }))
    assert.deepEqual(results(seen).map((it) => [it.result, it.usage.total_tokens]), [['One', 220], ['Two', 110], ['Three', 110]])
    assert.deepEqual(seen.map((it) => it.subtype).filter((it) => /init|turn_/.test(it)), ['init', 'turn_started', 'turn_started'])`,
  )
  const [first, second, third, fourth] = p.requests.filter((request) => said(request).length > 0)
  assert.deepEqual(
    [second.raw.includes('the steer'), third.model, fourth.model],
    [true, 'claude-haiku-5-5', first.model],
  )
  assert.deepEqual([first.system.endsWith('Be a walrus'), first.body.output_config.effort], [true, 'low'])
})

test('interrupt lets queued messages run, and stop drops them', async (t) => {
  const stall = () => p.write('asked', '') ?? hang
  const p = await project(t, { replies: [stall, 'Second', stall] })
  await inside(
    p,
    `const asked = async () => { await until(() => fs.existsSync('asked')); fs.rmSync('asked') }
    const q = query({ prompt: ['say one', 'say two', 'say three', 'say four'] })
    await asked()
    await q.interrupt()
    await asked()
    const uuid = q.send({ content: 'steer', priority: 'now' })
    await q.stop()
    const seen = await all(q)
    assert.deepEqual(endings(seen), ['error_cancelled', 'success', 'error_cancelled'])
    assert.deepEqual(events(seen, 'user_steer_dropped').map((it) => it.uuid), [uuid])`,
  )
  assert.equal(p.requests.length, 3)
})

for (const leave of ['break', 'await q.close()', "abortController.abort(new Error('enough'))"]) {
  test(`${leave} leaves no process`, async (t) => {
    const p = await project(t, { replies: [call('Bash', { command: 'echo $$ $PPID > pids; sleep 100' }), hang] })
    const ending = await inside(
      p,
      `const abortController = new AbortController()
      const q = query({ prompt: 'Go', options: { allowedTools: ['Shell'], abortController } })
      try {
        for await (const message of q) if (isEvent(message, 'tool_use')) { await until(() => read('pids')); ${leave} }
      } catch (error) { console.log(error.message) }
      const isGone = (pid) => /\\) Z/.test(read('/proc/' + pid + '/stat') ?? ') Z')
      assert.deepEqual(read('pids').match(/\\d+/g).map(isGone), [true, true])
      assert.throws(() => q.send('more'), /closed/)`,
    )
    assert.deepEqual(
      [ending, p.read('pids').match(/\d+/g).map(isRunning)],
      [leave.includes('abort') ? 'enough' : '', [false, false]],
    )
  })
}

test('a background task is waited for, listed and stopped', async (t) => {
  const background = (command) => call('Bash', { command, run_in_background: true })
  await inside(
    await project(t, {
      replies: [background('sleep 1'), 'Started', 'Finished', background('sleep 100'), 'Started', 'Stopped'],
    }),
    `const q = query({ prompt: 'Go', options: { allowedTools: ['Shell'] } })
    assert.equal(await collectText(q), 'StartedFinished')
    q.send('Again')
    const seen = await all(q, async (it) => it.result === 'Started' && q.stopTask((await q.listBackground())[0].task_id))
    assert.equal(seen.find((it) => it.subtype === 'task_notification').status, 'stopped')
    await assert.rejects(q.stopTask('none'), /no background task/)`,
  )
})

test('the controls answer, also after the last turn, and a session goes on', async (t) => {
  const p = await project(t, { replies: 'ok' })
  await inside(
    p,
    `const q = query({ prompt: 'say one', options: { mcpServers: { echo: ${JSON.stringify(mcpServer())} } } })
    const { session_id } = (await all(q)).at(-1)
    const models = (await q.listModels()).map((it) => it.id)
    assert.deepEqual([...new Set(models.map((id) => id.split('-')[0]))], ['anthropic/claude'], models.join())
    assert.ok((await q.getContextUsage()).totalTokens > 0)
    assert.deepEqual((await q.mcpStatus()).map((it) => [it.name, it.status]), [['echo', 'connected']])
    assert.ok((await q.initializationResult()).commands.some((it) => it.name === 'compact'))
    await assert.rejects(q.setModel('chatgpt/gpt-6'), /only anthropic/)
    await q.setModel('anthropic/claude-sonnet-5-5')
    await q.setPermissionMode('auto')
    await q.renameSession('Login fix')
    await all(q)
    await all(query({ prompt: 'say two', options: { sessionId: 'Login fix' } }))
    const again = query({ prompt: 'say three', options: { continue: true } })
    assert.deepEqual(results(await all(again)).map((it) => [it.session_id, it.usage.total_tokens]), [[session_id, 110]])
    await again.compact()
    assert.ok((await all(again)).some((it) => it.subtype === 'compact_boundary'))`,
  )
  assert.ok(p.requests.some((request) => said(request).join() === 'one,two,three'))
})

test('files are restored, redone and reverted, but never over what the user changed', async (t) => {
  const p = await project(t, { replies: writer(() => p) })
  await inside(
    p,
    `const q = query({ prompt: ['say a=1', 'say a=2', 'say b=1'], options: { permissionMode: 'acceptEdits' } })
    await all(q)
    const state = () => [read('a'), read('b')]
    assert.deepEqual((await q.checkpointPreview({ index: 1 })).files.map((it) => [it.before, it.after]), [['1', null], ['2', '1']])
    await q.checkpointRestore({ index: 1 })
    assert.deepEqual(state(), ['1', null])
    fs.writeFileSync('b', 'mine')
    await assert.rejects(q.checkpointRedo(), /nothing was changed.*\\/b$/)
    fs.rmSync('b')
    await q.checkpointRedo()

    fs.writeFileSync('a', 'mine')
    assert.deepEqual((await q.checkpointPreview({ index: 0 })).conflicts, [process.cwd() + '/a'])
    await assert.rejects(q.checkpointRestore({ index: 0 }))
    await assert.rejects(q.revertFileModifications())
    assert.deepEqual(state(), ['mine', '1'])
    q.send('say a=3')
    await all(q)
    await assert.rejects(q.revertFileModifications('a'))
    await q.acceptFileModifications('a')
    assert.deepEqual(await q.listFileModifications(), [{ filePath: process.cwd() + '/b', before: null, after: '1' }])
    await q.revertFileModifications()
    assert.deepEqual(state(), ['3', null])`,
  )
})

test('a conversation is forked, resent and truncated', async (t) => {
  const p = await project(t, { replies: 'ok' })
  await inside(
    p,
    `const q = query({ prompt: ['say a', 'say b', 'say c'] })
    const { session_id } = (await all(q)).at(-1)
    for (const { sessionId } of [await q.forkSession({ index: 1 }), await q.forkSession()]) {
      await all(query({ prompt: 'say fork', options: { sessionId } }))
    }
    await q.resend({ index: 1 }, 'say B')
    await all(q)
    await q.resend({ index: 0 })
    q.send('say d')
    await all(q)
    await q.truncateMessages({ index: 1 })
    await all(q)
    await all(query({ prompt: 'say last', options: { sessionId: session_id } }))`,
  )
  assert.deepEqual(
    p.requests.slice(3).map((request) => said(request).join(' ')),
    ['a fork', 'a b c fork', 'a B', 'a', 'a d', 'a last'],
  )
  assert.deepEqual(
    p.requests.map(({ raw }) => raw.includes('Forked.')),
    Array(9).fill(false),
  )
})

test('secrets reach claude, and neither its arguments nor the journal', async (t) => {
  const echo = ({ toolResults }) =>
    toolResults[0]?.text ?? call('Bash', { command: 'echo $KEY $PLAIN; ps -o args= -p $PPID | grep -c $KEY' })
  const p = await project(t, { replies: echo })
  await inside(
    p,
    `const options = { allowedTools: ['Shell'], secrets: { KEY: 'hunter2' }, env: { PLAIN: 'plain' } }
    assert.match(await collectText(query({ prompt: 'Use hunter2', options })), /hunter2 plain\\n0/)
    assert.deepEqual(endings(await all(query({ prompt: 'Go', options: { ...options, standalone: true } }))), ['success'])`,
  )
  const runs = (await p.cli('runs', '--json')).json
  const journal = p.read(`.loop/runs/${runs[0].id}/journal.jsonl`)
  assert.deepEqual([runs.length, journal.includes('hunter2'), journal.includes('Use [secret]')], [1, false, true])
})

test('maxCost holds over every turn and process, and a crash is thrown', async (t) => {
  const p = await project(t, { replies: 'ok' })
  await inside(
    p,
    `const q = query({ prompt: 'one', options: { maxCost: 0.001 } })
    await all(q)
    for (const text of ['two', 'three']) q.send(text)
    assert.deepEqual(endings(await all(q)), ['success', 'error_max_cost'])
    let stderr = ''
    const options = { extraArgs: ['--no-such-flag'], stderr: (text) => { stderr += text } }
    await assert.rejects(all(query({ prompt: 'Go', options })), /unknown option/)
    assert.match(stderr, /no-such-flag/)
    await assert.rejects(all(query({ prompt: 'Go', options: { pathToClaudeExecutable: '/no/claude' } })), /no\\/claude/)`,
  )
  assert.equal(p.requests.length, 2)
})

test('a query lets go of its controller when idle, and of its source when closed', async (t) => {
  await inside(
    await project(t, { replies: 'ok' }),
    `const { EventEmitter, getEventListeners, on } = await import('node:events')
    const [abortController, emitter] = [new AbortController(), new EventEmitter()]
    const done = query({ prompt: 'Go', options: { abortController } })
    await all(done)
    assert.equal(getEventListeners(abortController.signal, 'abort').length, 0)
    const waiting = query({ prompt: on(emitter, 'line'), options: { abortController } })
    assert.deepEqual([getEventListeners(abortController.signal, 'abort').length, emitter.listenerCount('line')], [1, 1])
    abortController.abort(new Error('enough'))
    await assert.rejects(all(waiting), /enough/)
    assert.equal(emitter.listenerCount('line'), 0)
    assert.throws(() => done.send('more'), /closed/)`,
  )
})

test('a turn can be interrupted while claude is starting', async (t) => {
  const p = await project(t, { replies: 'ok' })
  await inside(
    p,
    `const q = query({ prompt: ['say one'] })
    await q.interrupt()
    assert.equal(await q.compact(), false)
    q.send('say two')
    assert.deepEqual(endings(await all(q)), ['error_cancelled', 'success'])`,
  )
  assert.deepEqual(p.requests.map(said), [['two']])
})

test('what /clear has cleared stays so in the next process', async (t) => {
  const p = await project(t, { replies: 'ok' })
  await inside(
    p,
    `const q = query({ prompt: ['say one', '/clear', 'say two'] })
    await all(q)
    q.send('say three')
    await all(q)`,
  )
  assert.deepEqual(said(p.requests.at(-1)), ['two', 'three'])
})

test('/clear does not clear what has been spent', async (t) => {
  const p = await project(t, { replies: 'ok' })
  await inside(
    p,
    `const q = query({ prompt: ['a', 'b', '/clear', 'c', 'd'], options: { maxCost: 0.0015 } })
    assert.equal(endings(await all(q)).at(-1), 'error_max_cost')`,
  )
  const [{ costUsd }] = (await p.cli('runs', '--json')).json
  assert.deepEqual([p.requests.length, costUsd.toFixed(4)], [3, '0.0018'])
})

test('an error holds no secret', async (t) => {
  await inside(
    await project(t, { replies: httpError(400, 'bad key hunter2-more') }),
    `const secrets = { SHORT: 'hunter2', LONG: 'hunter2-more' }
    await assert.rejects(collectText(query({ prompt: 'Go', options: { secrets } })), /bad key \\[secret\\]$/)
    assert.throws(() => query({ prompt: 'Go', options: { secrets: { KEY: 'hunter2\\0' } } }), /secrets" must be/)`,
  )
})
