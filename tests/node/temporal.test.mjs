// The same loops here and on a real Temporal server.

import assert from 'node:assert/strict'
import { readdirSync } from 'node:fs'
import { test } from 'node:test'
import { listen } from '../kit/browser.mjs'
import { call, isRunning, loopFile, project, until } from '../kit/index.mjs'
import { skip, temporal } from '../kit/temporal.mjs'

const shell = (run, more) => ({ action: 'shell', run, ...more })
const ask = (prompt, more) => ({ action: 'claudeCli', prompt, tools: ['Bash'], ...more })
const named = (steps) => Object.entries(steps).map(([name, step]) => ({ name, ...step }))
const each = (items, steps, more) => ({ action: 'each', items, steps: named(steps), ...more })
/** Fails until it has been run so many times. */
const flaky = (times) => `echo >> {{tag}}.count; [ $(wc -l < {{tag}}.count) -ge ${times} ] && echo mended`

/** A prompt is a command for the worker to run, and a judge accepts only a second answer. */
const replies = ({ prompt, toolResults }) => {
  if (prompt.startsWith('Judge')) return prompt.includes('second') ? 'RESULT: ok' : 'RESULT: failed — again'
  if (prompt.includes('<critique>')) return 'second'
  return toolResults[0]?.text ?? call('Bash', { command: prompt })
}

const SCENARIOS = {
  values: [
    {
      a: shell('echo \'{"n": [1, 2]}\''),
      b: { action: 'set-variable', key: 'k', value: ['{{a.n.1}}', '😀'] },
      c: { action: 'log', message: '{{k}}' },
      d: { action: 'wait', ms: 20 },
    },
  ],
  retries: [
    {
      a: shell(flaky(3), { retries: 2, retryDelay: 10 }),
      b: shell('exit 3', { onError: 'skip' }),
      c: shell('echo {{steps.b.exitCode}}'),
    },
  ],
  'spent-retries': [
    {
      a: shell('echo >> {{tag}}.count; wc -l < {{tag}}.count >&2; false', { retries: 4, onError: 'skip' }),
      b: shell('wc -l < {{tag}}.count'),
    },
  ],
  'spent-group-retries': [
    {
      a: {
        action: 'subloop',
        retries: 3,
        onError: 'skip',
        steps: named({ b: shell('true'), c: shell('echo >> {{tag}}.count; false') }),
      },
      d: shell('wc -l < {{tag}}.count'),
    },
  ],
  'group-retries': [{ a: { action: 'subloop', retries: 1, steps: named({ b: shell('echo b'), c: shell(flaky(5)) }) } }],
  failure: [
    {
      a: shell('echo a'),
      b: each(['x', 'y', 'z'], { c: shell('echo {{item}}; [ {{item}} != y ]') }),
      d: shell('echo never'),
    },
  ],
  items: [
    {
      a: each(
        ['a', 'b', 'c', 'd', 'e'],
        { b: shell('[ {{item}} != c ] && echo {{item}}'), c: each([1, 2], { d: shell('echo {{b}}{{item}}') }) },
        { concurrency: 3, continueOnError: true },
      ),
    },
  ],
  rounds: [
    {
      a: {
        action: 'while',
        until: 'steps.b.ok',
        maxIterations: 5,
        steps: named({
          b: shell(flaky(4), { allowFailure: true }),
          c: shell('echo {{_index}}', { if: 'not steps.b.ok' }),
        }),
      },
    },
  ],
  branches: [
    {
      a: { action: 'parallel', steps: named({ b: shell('echo b'), c: shell('echo c') }) },
      d: { action: 'subloop', loop: 'sub/inner.loop', vars: { who: '{{b}}{{c}}' } },
    },
  ],
  timeout: [{ a: shell('sleep 100', { timeout: 300 }) }],
  'group-timeout': [{ a: each(Array(30).fill('x'), { b: shell('sleep 0.4') }, { timeout: 1500 }) }, {}, 'unevenly'],
  schema: [
    {
      a: shell('echo \'{"n": "1"}\'', {
        expect: { schema: { type: 'object', properties: { n: { type: 'number' } } } },
      }),
    },
  ],
  workers: [
    {
      a: ask('echo first > f; cat f'),
      b: { action: 'verify', assert: '{{a}}', tools: [] },
      c: each([1, 2], { d: ask('cat f') }, { concurrency: 2 }),
      e: ask('rm f; echo gone'),
    },
  ],
  budget: [{ a: each([1, 2, 3, 4], { b: ask('echo {{item}}') }, { continueOnError: true }) }, { budget: { calls: 3 } }],
  actions: [
    { a: shell('echo 20'), b: { action: 'double', of: 'a' }, c: shell('echo {{b}} {{noted}}') },
    { vars: { noted: 'no' } },
  ],
}
const NEW_REPO = 'git init -qb main; git -c user.name=t -c user.email=t@example.com commit -qm a --allow-empty'
const ACTIONS = `export function double(ctx, step) {
  ctx.set('noted', ctx.vars.noted + '!')
  return ctx.get(step.of) * 2
}`

const facts = ({ status, steps, outputs, error, failedStep, failedItems, limitReached, usage }) => ({
  ...{ status, steps, outputs, error, failedStep, failedItems, limitReached },
  costUsd: usage.costUsd.toFixed(6),
})
const EVENTS = [
  'loop:start',
  'loop:complete',
  'step:start',
  'step:complete',
  'step:error',
  'step:skip',
  'item:complete',
  'item:error',
  'log',
  'usage',
]

/** A project, a server and workers that no other test uses. */
async function setUp(t, workers = 1) {
  const files = { 'actions.mjs': ACTIONS, 'sub/inner.loop': loopFile({ hi: shell('echo hi {{who}}') }) }
  const p = await project(t, { replies, files })
  const server = await temporal(p)
  await Promise.all(Array.from({ length: workers }, () => server.worker('--actions', 'actions.mjs')))

  /** Runs a loop in as many segments as can be. */
  function inSegments(name, steps, meta) {
    p.write(name, loopFile(steps, meta))
    return server.script(`const run = await client.start('${name}', { segmentEvents: 10 })
      const logged = []
      run.on('log', ({ path }) => logged.push(path))
      return { ...(await run.result()), id: run.id, logged }`)
  }
  return { p, inSegments, ...server }
}

const lines = ({ stdout }) =>
  stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))

for (const [name, [steps, meta, isUneven]] of Object.entries(SCENARIOS)) {
  test(`${name} ends as it does here, in one segment or in many`, { skip }, async (t) => {
    const { p, cli, script } = await setUp(t, /concurrency|parallel/.test(JSON.stringify(steps)) ? 2 : 1)
    p.write(`${name}.loop`, loopFile(steps, meta))
    const args = (tag) => [
      'run',
      `${name}.loop`,
      '--var',
      `tag=${name}-${tag}`,
      '--actions',
      'actions.mjs',
      '--output-format',
      'stream-json',
    ]
    const [here, there, many] = await Promise.all([
      p.cli(...args('here')),
      cli(...args('there')),
      script(`const run = await client.start('${name}.loop', { vars: { tag: '${name}-many' }, customActions: ['double'], segmentEvents: 10 })
        const told = []
        for (const type of ${JSON.stringify(EVENTS)}) run.on(type, ({ path }) => told.push({ type, path }))
        const log = await run.result()
        return [...told, log]`),
    ])
    assert.equal(there.code, here.code, there.stderr)
    const told = (events) =>
      events
        .filter(({ type }) => EVENTS.includes(type) && !isUneven)
        .map(({ type, path }) => `${type} ${path}`)
        .sort()
    const ending = (events) => ({ ...facts(events.at(-1)), ...(isUneven && { outputs: {}, failedStep: '' }) })
    for (const events of [lines(there), many]) {
      assert.deepEqual(ending(events), ending(lines(here)))
      assert.deepEqual(told(events), told(lines(here)))
    }
  })
}

test('gates are answered one by one, and show tells of the run', { skip }, async (t) => {
  const { p, cli } = await setUp(t)
  p.write(
    'gate.loop',
    loopFile({
      all: each(
        ['a', 'b'],
        { ok: { action: 'approve', message: 'Do {{item}}?' }, act: shell('echo {{item}} | tee -a acted') },
        { concurrency: 2 },
      ),
    }),
  )
  const first = await cli('run', 'gate.loop', '--json')
  const { id, waitingFor } = first.json
  assert.deepEqual([first.code, waitingFor.sort()], [3, ['all[0]/ok', 'all[1]/ok']])
  assert.match(first.stderr, /Do a\?\nTo go on: npx loop-sdk approve \S+ --temporal \S+ --key/)
  assert.deepEqual([(await cli('show', id, '--json')).json.status, (await cli('approve', id)).code], ['suspended', 2])
  assert.equal((await cli('approve', id, '--key', 'all[1]/ok')).code, 3)
  const last = await cli('approve', id, '--json')
  assert.deepEqual([last.code, last.json.outputs.all, p.read('acted')], [0, ['a', 'b'], 'b\na\n'])
  const shown = (await cli('show', id, '--json')).json
  assert.deepEqual([shown.status, shown.steps.find((step) => step.path === 'all[0]/act').output], ['completed', 'a'])

  const waiting = (await cli('run', 'gate.loop', '--json')).json.id
  await cli('cancel', waiting)
  await until(async () => (await cli('show', waiting, '--json')).json.status === 'cancelled')
  assert.match((await cli('show', 'nope')).stderr, /no run "nope"/)
})

test('a cancel ends the step, and a resume repeats nothing that had finished', { skip }, async (t) => {
  const { p, cli } = await setUp(t)
  p.write('slow.loop', loopFile({ pay: shell('echo >> paid'), hold: shell('echo $$ > pid; [ -e go ] || sleep 100') }))
  const running = cli('run', 'slow.loop', '--json')
  const pid = await until(() => p.exists('pid') && Number(p.read('pid')))
  running.child.kill('SIGINT')
  const { code, json } = await running
  assert.deepEqual([code, json.status, isRunning(pid)], [130, 'cancelled', false])
  p.write('go', '')
  p.write('slow.loop', p.read('slow.loop').replace('---\n', '---\nvars: { folder: . }\n'))
  for (const args of [
    ['run', 'slow.loop'],
    ['resume', json.id],
  ]) {
    const { code, stderr } = await cli(...args, '--var', 'foldr=src')
    assert.deepEqual([code, /did you mean "folder"/.test(stderr)], [1, true], stderr)
  }
  const resumed = await cli('resume', json.id, '--json')
  assert.deepEqual(
    [resumed.code, resumed.json.steps.map((step) => step.status), p.read('paid')],
    [0, ['skipped', 'ok'], '\n'],
  )
})

test('items spread out past 64 at once, and each stays with its worker', { skip }, async (t) => {
  const { p, cli } = await setUp(t, 2)
  const items = Array.from({ length: 70 }, (_, n) => n)
  p.write(
    'wide.loop',
    loopFile({
      all: each(items, { a: shell('sleep 0.1; echo $PPID'), b: shell('echo {{a}} $PPID') }, { concurrency: 70 }),
    }),
  )
  assert.deepEqual(
    [(await p.cli('validate', 'wide.loop')).code, (await p.cli('validate', 'wide.loop', '--temporal')).code],
    [1, 0],
  )
  const pairs = new Set((await cli('run', 'wide.loop', '--json')).json.outputs.all)
  assert.deepEqual(
    [...pairs].map((pair) => new Set(pair.split(' ')).size),
    [1, 1],
  )
})

test('a worktree and its items stay on one worker, and deny rules travel', { skip }, async (t) => {
  const { p, cli, script } = await setUp(t, 2)
  const sh = async (script) => (await p.exec('sh', ['-c', script])).stdout.trim()
  await sh(NEW_REPO)
  p.write(
    'tree.loop',
    loopFile(
      {
        all: each(['a', 'b', 'c'], { make: shell('touch {{item}}') }, { concurrency: 3 }),
        list: shell('ls | xargs'),
      },
      { worktree: true },
    ),
  )
  const { outputs, worktree } = (await cli('run', 'tree.loop', '--json')).json
  assert.deepEqual(
    [outputs.list, worktree.outcome, await sh('git branch --list "loop/*" | wc -l')],
    ['a b c', 'kept', '1'],
  )
  assert.equal(await sh(`git ls-tree --name-only ${worktree.branch} | xargs`), 'a b c')

  p.write('~/client/.loop/settings.json', { permissions: { deny: ['Bash(touch:*)'] } })
  p.write('~/client/deny.loop', loopFile({ a: ask('touch denied', { workdir: '.' }) }))
  const log = await script(`process.chdir(${JSON.stringify(p.path('~/client'))})
    return (await client.start('deny.loop')).result()`)
  assert.deepEqual([/Denied by the rule/.test(log.outputs.a), p.exists('denied')], [true, false])
})

test('later segments do nothing for the items that have finished', { skip }, async (t) => {
  const { p, inSegments } = await setUp(t, 2)
  await p.exec('sh', ['-c', NEW_REPO])
  const items = (step) => ({ all: each(['d', 'e', 'f', 'g'], { make: step }, { concurrency: 2 }), end: shell('ls') })
  const [merged, left] = await Promise.all([
    inSegments('merged.loop', items(shell('touch {{item}}')), { worktree: true }),
    inSegments('left.loop', items(ask('touch {{item}}'))),
  ])
  assert.deepEqual([merged.outputs.end, left.status], ['d\ne\nf\ng', 'completed'])
  assert.deepEqual(left.logged.sort(), ['all[0]', 'all[1]', 'all[2]', 'all[3]'])
})

test("an item's time limit does not run while it waits for the next segment", { skip }, async (t) => {
  const { inSegments } = await setUp(t)
  const quick = {
    action: 'subloop',
    timeout: 6000,
    steps: named({ a: shell('true'), b: shell('true'), c: shell('true') }),
  }
  const log = await inSegments('clock.loop', {
    both: { action: 'parallel', steps: named({ quick, slow: shell('sleep 7') }) },
  })
  assert.equal(log.status, 'completed', log.error)
})

test('a page stays as it is between segments, and is found again after a gate', { skip }, async (t) => {
  const { cli, inSegments } = await setUp(t)
  const seen = []
  const url = await listen(t, (request, response) => {
    seen.push(request.url)
    response
      .writeHead(200, { 'content-type': 'text/html' })
      .end('<form><input name="q"></form><a href="/done">Done</a>')
  })
  const steps = {
    go: { action: 'navigate', url },
    field: { action: 'click', selector: 'input' },
    fill: { action: 'type', text: '{{item}}' },
    send: { action: 'key', key: 'Enter' },
    shot: { action: 'screenshot' },
    ok: { action: 'approve' },
    done: { action: 'click', text: 'Done' },
  }
  const { id } = await inSegments(
    'page.loop',
    { all: each(['x'], steps, { concurrency: 2 }) },
    { session: 'browser', browserMode: 'launch' },
  )
  const { code, stderr } = await cli('approve', id)
  assert.deepEqual([code, seen.includes('/?q=x')], [0, true], stderr)
})

test('a run goes on when Temporal has deleted its segments, or one was terminated', { skip }, async (t) => {
  const { p, cli, tool } = await setUp(t)
  const hold = shell('echo $$ > holding; [ -e free ] || sleep 100')
  p.write(
    'old.loop',
    loopFile({ a: shell('echo a >> bills'), ok: { action: 'approve' }, b: shell('echo b >> bills'), hold }),
  )
  const { id } = (await cli('run', 'old.loop', '--json')).json
  const deleted = await tool('workflow', 'delete', '--workflow-id', `${id}/1`)
  assert.equal(deleted.code, 0, deleted.stderr)
  await until(async () => (await tool('workflow', 'describe', '--workflow-id', `${id}/1`)).code !== 0)
  assert.equal((await cli('resume', id)).code, 3)
  const running = cli('approve', id)
  await until(() => p.exists('holding') || running.child.exitCode !== null)
  await tool('workflow', 'terminate', '--workflow-id', `${id}/2`)
  assert.equal((await running).code, 1)
  await until(() => !isRunning(Number(p.read('holding'))))
  p.write('free', '')
  assert.deepEqual([(await cli('resume', id)).code, p.read('bills')], [0, 'a\nb\n'])
})

test('a run that no worker has begun can be cancelled', { skip }, async (t) => {
  const { p, cli, script } = await setUp(t, 0)
  p.write('a.loop', loopFile({ a: shell('true') }))
  const { id } = (await cli('run', 'a.loop', '--detach', '--json')).json
  const log = await script(`const run = client.get('${id}')
    await run.cancel()
    return run.result()`)
  assert.equal(log.status, 'cancelled')
})

test('a 5 MB output goes by reference, and a secret does not go at all', { skip }, async (t) => {
  const { p, cli, tool } = await setUp(t)
  p.write(
    'big.loop',
    loopFile({ big: shell('head -c 5000000 /dev/zero | tr "\\0" x'), size: shell('wc -c', { stdin: '{{big}}' }) }),
  )
  const { id, outputs } = (await cli('run', 'big.loop', '--json')).json
  const history = await tool('workflow', 'show', '--workflow-id', `${id}/1`, '--output', 'json')
  assert.deepEqual(
    [outputs.big.length, outputs.size.trim(), history.stdout.length < 100_000],
    [5_000_000, '5000000', true],
  )
  assert.ok(readdirSync(p.path('~/.loopdeloop/store')).length > 0)

  p.write('secret.loop', loopFile({ a: shell('true', { env: { API_TOKEN: 'hunter2hunter2' } }) }))
  const refusals = [await cli('run', 'secret.loop'), await cli('run', 'big.loop', '--var', 'password=hunter2hunter2')]
  p.write(
    'caller.loop',
    loopFile({ a: shell('cp secret.loop made.loop'), b: { action: 'subloop', loop: 'made.loop' } }),
  )
  refusals.push(await cli('run', 'caller.loop'))
  for (const { code, stderr } of refusals)
    assert.deepEqual([code, /secret.*history/.test(stderr), stderr.includes('hunter2')], [1, true, false])
})

test('a limit that is up before its timer fires starts no further step', { skip, timeout: 120_000 }, async (t) => {
  const { inSegments } = await setUp(t)
  const steps = { a: each([1, 2, 3], { b: shell('sleep 0.2') }, { timeout: 100 }) }
  for (let tries = 0; tries < 3; tries++) assert.match((await inSegments('a.loop', steps)).error, /timed out/)
})
