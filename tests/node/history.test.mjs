// The CLI's journaled runs: resume, approve, runs, show and prune. KILLS sets how often the long loop is killed.

import assert from 'node:assert/strict'
import { cpSync, existsSync, readdirSync, rmSync, statSync } from 'node:fs'
import { test } from 'node:test'
import { setTimeout as delay } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { call, hang, isRunning, loopFile, project, until } from '../kit/index.mjs'

const KILLS = Number(process.env.KILLS ?? 12)
const cli = fileURLToPath(new URL('../../pkg-npm/dist/cli.cjs', import.meta.url))
const fixtures = fileURLToPath(new URL('../fixtures/', import.meta.url))
const loop = (steps, front = '') => `---\nname: demo\n${front}\n---\n${steps}\n`
const ACTIONS = `import { appendFileSync, existsSync } from 'node:fs'
  import { setTimeout } from 'node:timers/promises'
  export async function work(ctx, step) {
    appendFileSync('ran', (ctx.vars.item ?? step.name) + '\\n')
    await setTimeout(step.ms)
    if (step.needs && !existsSync(step.needs)) throw new Error('not yet')
    return step.size ? 'x'.repeat(step.size) : 'did ' + (ctx.vars.item ?? ctx.vars.env ?? step.name)
  }`

async function setUp(t, steps, front, options) {
  const p = await project(t, { ...options, files: { 'a.loop': loop(steps, front), 'actions.mjs': ACTIONS, ran: '' } })
  return {
    ...p,
    start: (...args) => p.cli('run', 'a.loop', '--actions', 'actions.mjs', ...args),
    ran: () => p.read('ran').split('\n').slice(0, -1),
    journal: () => `.loop/runs/${readdirSync(p.path('.loop/runs')).sort().at(-1)}/journal.jsonl`,
  }
}

test('a run that stops says how to go on, and keeps its vars', async (t) => {
  const p = await setUp(t, '## a\naction: work\n## b\naction: work\nneeds: fixed', 'vars: {env: prod}')
  const failed = await p.start('--var', 'env=staging', '--json')
  assert.deepEqual(
    [failed.code, failed.stderr.split('\n').at(-2)],
    [1, `To go on: npx loop-sdk resume ${failed.json.id}`],
  )
  assert.deepEqual([p.read('.loop/runs/.gitignore'), statSync(p.path('.loop/runs')).mode & 0o777], ['*\n', 0o700])
  assert.match((await p.cli('resume', '--plan')).stdout, /^run +b: it failed\n1 step would run/)
  p.write('fixed', '')
  const { code, json } = await p.cli('resume', failed.json.id.slice(-4), '--json')
  assert.deepEqual([code, json.outputs, p.ran()], [0, { a: 'did staging', b: 'did staging' }, ['a', 'b', 'b']])
  assert.equal((await p.cli('resume', '--plan')).stdout, 'Nothing would run.\n')
  assert.match((await p.cli('resume', '--from', 'nope')).stderr, /cannot resume from "nope"/)
  assert.equal((await p.cli('resume', '--from', 'b')).code, 0)
  assert.deepEqual(p.ran(), ['a', 'b', 'b', 'b'])
})

test('killed again and again, a long concurrent loop repeats only what was in flight', async (t) => {
  const items = Array.from({ length: 1000 }, (_, n) => `item${n}`)
  const body = `[{name: inner, action: subloop, steps: [{name: w, action: work, ms: ${KILLS}}]}]`
  const p = await setUp(t, `## all\naction: each\nitems: [${items}]\nconcurrency: 8\nsteps: ${body}`)
  let seed = 1
  const finished = () =>
    p
      .read(p.journal())
      .split('\n')
      .slice(0, -1)
      .map(JSON.parse)
      .filter(({ kind, status }) => kind === 'action' && status === 'ok')
  for (let kill = 0; kill < KILLS; kill++) {
    const [before, done] = kill === 0 ? [0, []] : [p.ran().length, finished().map(({ writes }) => writes.w.slice(4))]
    const running = kill === 0 ? p.start('--quiet') : p.cli('resume', '--quiet')
    seed = (seed * 48271) % 2147483647
    // Some kills land while the process starts up or replays.
    if (kill % 3 !== 2) await until(() => p.ran().length > before)
    await delay(seed % 150)
    running.child.kill('SIGKILL')
    assert.equal((await running).signal, 'SIGKILL')
    assert.deepEqual(
      p
        .ran()
        .slice(before)
        .filter((item) => done.includes(item)),
      [],
    )
  }
  assert.equal((await p.cli('runs', '--json')).json[0].status, 'interrupted')
  assert.deepEqual(
    (await p.cli('resume', '--json')).json.outputs.all,
    items.map((item) => `did ${item}`),
  )
  t.diagnostic(`${KILLS} kills, ${p.ran().length - items.length} items repeated`)
  assert.ok(p.ran().length <= items.length + 8 * KILLS)
})

test('of several processes that resume at once, one does', async (t) => {
  const p = await setUp(t, '## a\naction: work\nneeds: fixed\n## b\naction: work\nms: 1500')
  await p.start()
  p.write('fixed', '')
  const resumes = [1, 2, 3].map(() => p.cli('resume'))
  await until(() => p.ran().includes('b'))
  const refused = (await Promise.all(resumes)).filter(({ code }) => code !== 0)
  assert.deepEqual(p.ran(), ['a', 'a', 'b'])
  for (const { stderr } of refused) assert.match(stderr, /still going on/)
})

test('a resume first ends a worker that outlived the crash, and pays for no finished step', async (t) => {
  const sleeper = call('Bash', { command: 'echo $PPID $$ > pids; sleep 600' })
  const steps = '## first\naction: claudeCli\nprompt: Say {{word}}\n## second\naction: claudeCli\nprompt: Wait'
  let aliveAtResume
  const check = () => {
    aliveAtResume = pids.filter(isRunning)
    return 'two'
  }
  const p = await setUp(t, steps, 'workdir: .\ntools: [Bash]\nvars: {word: one}', {
    replies: ['one', sleeper, check, hang],
  })
  const running = p.start()
  const pids = (await until(() => p.exists('pids') && p.read('pids'))).trim().split(' ')
  assert.equal((await p.cli('runs', '--json')).json[0].status, 'running')
  running.child.kill('SIGKILL')
  await running
  assert.deepEqual(pids.filter(isRunning), pids)

  const { json } = await p.cli('resume', '--json')
  assert.deepEqual(
    [json.outputs, aliveAtResume, p.requests.length, json.usage.inputTokens],
    [{ first: 'one', second: 'two' }, [], 3, 200],
  )
  const [first] = (await p.cli('show', '--json')).json.steps
  assert.deepEqual([first.prompts, first.output, first.status, first.costUsd > 0], [['Say one'], 'one', 'ok', true])
  assert.match(
    (await p.cli('show')).stdout,
    /^demo completed · \$[\s\S]*first \(ok · .*\$.*\)\n {2}prompt: Say one\n {2}output: one/,
  )
})

test('a resume goes on in the same scratch directory, which stays until prune', async (t) => {
  const replies = [
    call('Bash', { command: 'echo kept > note' }),
    'written',
    call('Bash', { command: 'cat note' }),
    ({ toolResults }) => toolResults[0].text,
  ]
  const p = await setUp(
    t,
    '## a\naction: claudeCli\nprompt: Write\n## b\naction: work\nneeds: fixed\n## c\naction: claudeCli\nprompt: Read',
    'tools: [Bash]',
    { replies },
  )
  const { scratchDir } = (await p.start('--json')).json
  assert.match((await p.cli('prune')).stdout, /Deleted 0 runs, and left 1/)
  p.write('fixed', '')
  assert.deepEqual([(await p.cli('resume', '--json')).json.outputs.c, existsSync(scratchDir)], ['kept', true])
  await p.cli('prune')
  assert.deepEqual([existsSync(scratchDir), (await p.cli('runs')).stdout], [false, 'No runs yet.\n'])
})

test('each item has its own approval', async (t) => {
  const body = '[{name: ok, action: approve, message: "Send {{item}}?"}, {name: send, action: work}]'
  const p = await setUp(
    t,
    `## e\naction: each\nitems: [a, b, c]\nconcurrency: 2\ncontinueOnError: true\nsteps: ${body}`,
  )
  const { code, stderr } = await p.start()
  assert.equal(code, 3)
  assert.match(stderr, /e\[1\]\/ok: Send b\?\nTo go on: npx loop-sdk approve \S+ --key 'e\[1\]\/ok'/)
  assert.equal((await p.cli('approve')).code, 2)
  assert.deepEqual([(await p.cli('approve', '--key', 'e[2]/ok')).code, p.ran()], [3, ['c']])
  assert.equal((await p.cli('approve', '--key', 'e[0]/ok', '--reject')).code, 3)
  const { json } = await p.cli('approve', '--json')
  assert.deepEqual([json.outputs.e, json.failedItems, p.ran()], [[null, 'did b', 'did c'], 1, ['c', 'b']])
  assert.match((await p.cli('approve')).stderr, /waits for no approval/)
})

test('an approval does not count once a step before it has run again', async (t) => {
  const steps = (version) =>
    `## build\naction: work\nversion: ${version}\n## gate\naction: approve\nmessage: Ship?\n## ship\naction: work`
  const p = await setUp(t, steps(1))
  await p.start()
  p.write('a.loop', loop(steps(2)))
  assert.deepEqual([(await p.cli('approve')).code, p.ran()], [3, ['build', 'build']])
  assert.deepEqual([(await p.cli('approve')).code, p.ran().at(-1)], [0, 'ship'])
  p.write('a.loop', loop(steps(3)))
  assert.equal((await p.cli('resume')).code, 3)
})

test('an approval is for one question about one item', async (t) => {
  const body = '[{name: ok, action: approve, message: "Drop it in {{env}}?"}, {name: drop, action: work}]'
  const steps = (items) => loop(`## e\naction: each\nitems: ${items}\nsteps: ${body}`, 'vars: {env: staging}')
  const p = await setUp(t, '')
  p.write('a.loop', steps('[test]'))
  await p.start()
  p.write('a.loop', steps('[prod, test]'))
  assert.deepEqual([(await p.cli('approve')).code, p.ran()], [3, []])
  p.write('a.loop', steps('[test]'))
  assert.deepEqual([(await p.cli('resume')).code, (await p.cli('approve')).code, p.ran()], [3, 0, ['test']])
  assert.match(
    (await p.cli('resume', '--plan', '--var', 'env=live')).stdout,
    /e\[0\]\/ok: a value that it reads has changed/,
  )
  assert.deepEqual([(await p.cli('resume', '--var', 'env=live')).code, (await p.cli('approve')).code], [3, 0])
  assert.equal((await p.cli('resume', '--from', 'ok')).code, 3)
})

test('steps whose scratch directory is gone run again', async (t) => {
  const replies = ({ toolResults }) => (toolResults.length > 0 ? 'written' : call('Bash', { command: 'touch note' }))
  const p = await setUp(t, '## a\naction: claudeCli\nprompt: Write', 'tools: [Bash]', { replies })
  rmSync((await p.start('--json')).json.scratchDir, { recursive: true })
  assert.deepEqual(readdirSync((await p.cli('resume', '--json')).json.scratchDir), ['note'])
})

test('a terminal is asked', async (t) => {
  const p = await setUp(t, '## gate\naction: approve\nmessage: Ship?')
  for (const [input, code] of [
    ['maybe\ny\n', 0],
    ['n\n', 1],
  ]) {
    const answered = await p.exec('script', ['-qec', `node ${cli} run a.loop`, '/dev/null'], { input })
    assert.deepEqual(
      [answered.code, answered.stdout.includes('gate: Ship?\r\nApprove? [y/n]')],
      [code, true],
      answered.stdout,
    )
  }
})

test('a journal that cannot grow fails the run, whatever would skip, and leaves it resumable', async (t) => {
  const body = '[{name: w, action: work, size: 3000, onError: skip}]'
  const p = await setUp(t, `## e\naction: each\nitems: [a, b, c, d, e, f]\ncontinueOnError: true\nsteps: ${body}`)
  const full = await p.exec('bash', [
    '--norc',
    '-c',
    `trap '' XFSZ; ulimit -f 8; node ${cli} run a.loop --actions actions.mjs`,
  ])
  assert.deepEqual([full.code, p.ran()], [1, ['a', 'b', 'c']])
  assert.match(full.stderr, /cannot write to .*journal\.jsonl: .*The run can be resumed/)
  assert.deepEqual([(await p.cli('resume')).code, p.ran().join('')], [0, 'abccdef'])
})

test('a run that cannot be saved says so and goes on', async (t) => {
  const p = await setUp(t, '## a\naction: work')
  p.write('.loop', 'a file, so that not even root can write below it')
  const { code, stderr } = await p.start()
  assert.deepEqual([code, p.ran()], [0, ['a']])
  assert.match(stderr, /^warning: this run cannot be resumed/)
})

test('a journal that is newer or damaged is refused and left alone', async (t) => {
  const p = await setUp(t, '## a\naction: work\n## b\naction: work\nneeds: fixed')
  await p.start()
  const good = p.read(p.journal())
  for (const [text, refusal] of [
    [`${good.replace('"format":2', '"format":3')}something new`, /has format 3.*Upgrade/],
    [good.replace('"type":"step"', '"type:"step"'), /journal\.jsonl:2: the journal is damaged/],
  ]) {
    p.write(p.journal(), text)
    const { code, stderr } = await p.cli('resume')
    assert.match(stderr, refusal)
    assert.deepEqual([code, p.read(p.journal()), p.ran()], [1, text, ['a', 'b']])
  }
})

test('the deepest nesting fits the stack when it is journaled', async (t) => {
  const nest = (inner, levels) => (levels ? nest(`{name: p, action: parallel, steps: [${inner}]}`, levels - 1) : inner)
  const each = (n) => `{name: e, action: each, items: [x], concurrency: 2, loop: ${n + 1}.loop}`
  const files = Array.from({ length: 50 }, (_, n) => [
    `${n}.loop`,
    loop(`## p\naction: parallel\nsteps: [${nest(each(n), 3)}]`),
  ])
  const p = await project(t, { files: Object.fromEntries(files) })
  assert.equal((await p.cli('run', '0.loop', '--json')).json.error, 'steps nest more than 200 deep')
})

for (const format of readdirSync(fixtures).filter((name) => name.startsWith('format-'))) {
  test(`what was stored in ${format} resumes, with nothing run again`, async (t) => {
    const p = await project(t)
    cpSync(fixtures + format, p.dir, { recursive: true })
    cpSync(p.path('runs'), p.path('.loop/runs'), { recursive: true })
    const { json } = await p.cli('approve', '--json')
    assert.deepEqual([json.status, json.failedItems, p.requests.length, p.exists('ran')], ['completed', 1, 0, false])
    assert.deepEqual(
      [json.outputs.draft, json.outputs.items, json.usage.inputTokens],
      ['second draft', ['did a', null], 400],
    )

    for (const checkpoint of ['stopped.json', 'crashed.json']) {
      const resumed = await p.exec('node', ['program.mjs', checkpoint])
      assert.deepEqual(resumed.json, {
        ran: ['last'],
        bytes: [1, 2, 3],
        list: 3,
        receipt: 'paid order-1',
        answer: false,
        env: 'staging',
      })
    }
  })
}

test('a run whose timeout is no duration is listed as failed', async (t) => {
  const loop = loopFile({ a: { action: 'log', message: 'hi' } }, { vars: { limit: '1h' }, timeout: '{{limit}}' })
  const p = await project(t, { files: { 'a.loop': loop } })
  const { code, json } = await p.cli('run', 'a.loop', '--var', 'limit=soon', '--json')
  assert.deepEqual([code, json.status, (await p.cli('runs', '--json')).json[0].status], [1, 'failed', 'failed'])
  assert.match(json.error, /the loop's "timeout".*soon/)
})
