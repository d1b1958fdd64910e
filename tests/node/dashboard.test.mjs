// The dashboard of `loop-sdk serve`, in Chromium.

import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { call, loopFile, project, until } from '../kit/index.mjs'
import { serve } from '../kit/server.mjs'
import { pageOpener } from '../kit/web.mjs'

const MARKUP = '<img src=x onerror="document.title=1"><b id="injected">bold</b>'
const HOURLY = { kind: 'interval', everyMs: 3_600_000 }
const shell = (run) => ({ action: 'shell', run })
const FILES = {
  'quick.loop': loopFile({ say: { action: 'log', message: 'hello' } }),
  'gate.loop': loopFile({ ask: { action: 'approve', message: 'Ship?' }, ship: shell('echo shipped') }),
  'slow.loop': loopFile({ first: shell('echo >> count'), second: shell('[ -e go ] || sleep 600') }),
}

const open = await pageOpener({ after: test.after })

/** The test fails if the page throws or breaks its content security policy. */
async function visit(t, url, options) {
  const page = await open(url, options)
  page.setDefaultTimeout(30_000)
  t.after(async () => {
    await page.close()
    assert.deepEqual(
      page.problems.filter((problem) => !problem.startsWith('Failed to load resource')),
      [],
    )
  })
  return Object.assign(page, {
    button: (name) => page.getByRole('button', { name, exact: true }),
    press: (name) => page.button(name).click(),
    follow: (name) => page.getByRole('link', { name, exact: true }).first().click(),
    sees: (text, where = 'main') => page.locator(where).filter({ hasText: text }).first().waitFor(),
    hasStatus: (status) => page.sees(status, '[role=status]'),
    lights: (step, status) => page.locator(`.step[data-status=${status}] b`).getByText(step, { exact: true }).waitFor(),
    hasRows: (count) => until(async () => (await page.locator('tbody tr').count()) === count),
  })
}

async function started(t, { files, ...options } = {}) {
  const p = await project(t, { ...options, files: { ...FILES, ...files } })
  const server = await serve(p)
  return { p, ...server, page: await visit(t, server.link) }
}

test('the token leaves the address and lasts for the tab; a missing, wrong or revoked one is asked for', async (t) => {
  const { p, page, url, link, loop } = await started(t)
  await page.sees('No loops yet')
  assert.equal(page.url(), `${url}/`)
  await page.reload()
  await page.sees('No loops yet')
  const { id } = await loop.upsert({ name: 'private', file: 'quick.loop' })

  const other = await visit(t, `${url}/#/loops/${id}`)
  const enter = async (token) => {
    await other.getByLabel('Token').fill(token)
    await other.keyboard.press('Enter')
  }
  await other.sees('needs a token')
  assert.equal(await other.getByRole('alert').count(), 0)
  await enter('wrong ✗')
  await other.sees('unknown or revoked')
  assert.doesNotMatch(await other.content(), /private/)
  await enter(link)
  await other.sees('private', 'h2')

  await other.goto(`${url}/#token=wrong`)
  await other.sees('unknown or revoked')
  const made = await p.cli('token', 'create', '--label', 'tab')
  await enter(made.stdout.trim())
  await other.sees('private', 'h2')
  assert.equal(other.url(), `${url}/#/loops/${id}`)
  const [{ id: tokenID }] = (await p.cli('token', 'list', '--json')).json
  await p.cli('token', 'revoke', tokenID)
  await other.press('Run private')
  await other.sees('unknown or revoked')
  assert.equal((await loop.get({ id })).runCount, 0)
})

test('a loop is paused, unpaused and run up to its maxRuns, from the keyboard too', async (t) => {
  const { page, loop } = await started(t)
  const { id } = await loop.upsert({ name: 'tidy', file: 'quick.loop', trigger: HOURLY, maxRuns: 2 })
  await page.sees(/every 1 h.*in (59 min|1 h).*0 of 2.*never/, 'tr')
  await page.button('Pause tidy').press('Enter')
  await page.sees('paused', 'tr')
  assert.equal((await loop.get({ id })).enabled, false)
  await page.locator(':focus:not([aria-busy=true])').getByText('Unpause').waitFor()
  await page.keyboard.press('Enter')
  await page.button('Pause tidy').waitFor()
  assert.equal((await loop.get({ id })).enabled, true)

  await page.button('Run tidy').dblclick()
  await page.sees(/1 of 2.*completed/, 'tr')
  await page.follow('tidy')
  await page.press('Run tidy')
  await page.sees('no runs left')
  await page.hasRows(2)
  await page.press('Run tidy')
  await page.sees('maxRuns', '[role=alert]')
  await page.press('Dismiss')
  await page.getByRole('alert').waitFor({ state: 'detached' })
  await loop.delete({ id })
  await page.sees('There is no such loop')
})

test('a run is aborted from the list and from its page, and resumed', async (t) => {
  const { p, page, loop, url } = await started(t)
  const { id } = await loop.upsert({ name: 'slow', file: 'slow.loop' })
  const run = await loop.run({ id })
  await page.locator('.last-run').click()
  assert.equal(page.url(), `${url}/#/runs/${run.id}`)
  await page.lights('second', 'running')
  await page.press('Abort')
  await page.hasStatus('cancelled')
  assert.equal(await page.locator('[data-status=running]').count(), 0)

  await page.press('Resume run')
  await page.lights('second', 'running')
  await page.lights('first', 'done')
  await page.goBack()
  await page.press('Abort slow')
  await page.sees('cancelled', 'tr')

  p.write('go', '')
  await page.goForward()
  await page.reload()
  await page.press('Resume run')
  await page.hasStatus('completed')
  await page.lights('second', 'done')
  assert.equal(readFileSync(p.path('count'), 'utf8'), '\n')
  await page.goto(`${url}/#/runs/none`)
  await page.sees('there is no run')
})

test("gates are approved and rejected, the CLI's too", async (t) => {
  const { p, page, loop, settled } = await started(t)
  const { id } = await loop.upsert({ name: 'release', file: 'gate.loop' })
  const first = await loop.run({ id })
  await page.sees('Ship?')
  await page.press('Approve ask of release')
  await page.sees('completed', 'tr')
  assert.equal((await settled(first)).steps.at(-1).output.trim(), 'shipped')
  await page.getByText('Ship?').waitFor({ state: 'detached' })

  assert.equal((await p.cli('run', 'gate.loop')).code, 3)
  await page.follow('History')
  await page.sees(/test.*suspended.*CLI/, 'tr')
  await page.follow('test')
  await page.lights('ask', 'waiting')
  await page.press('Reject ask of test')
  await page.hasStatus('failed')
  await page.lights('ask', 'failed')
  assert.equal(await page.locator('[data-status=done]').count(), 0)
})

test("a worker's transcript and the graph are live, and its cost is charted", async (t) => {
  let release
  const held = new Promise((resolve) => {
    release = resolve
  })
  const replies = [
    { text: 'Reading the notes.', ...call('Read', { file_path: 'notes.txt' }) },
    () => held.then(() => ({ text: 'Owls hunt at night.', usage: { input: 100_000, output: 1000 } })),
    'Told.',
  ]
  const { page, loop, url, settled } = await started(t, { replies, files: { 'notes.txt': 'hoot' } })
  const stages = ['look', 'tell'].map((name) => ({ name, agent: 'plan', objective: `Please ${name}` }))
  const run = await loop.run(await loop.upsert({ name: 'owls', stages }).then(({ id }) => ({ id })))
  await page.goto(`${url}/#/runs/${run.id}`)
  await page.sees(/Reading the notes.*Read .*notes\.txt/s, '[role=log]')
  await page.lights('look', 'running')
  await page.hasStatus('running')
  release()
  await page.hasStatus('completed')
  await page.lights('tell', 'done')
  assert.deepEqual(await page.locator('.line-said pre').allTextContents(), [
    'Reading the notes.',
    'Owls hunt at night.',
    'Told.',
  ])

  await page.locator('.step-head').first().click()
  await page.sees(/Please look.*Owls hunt at night/s, '.visit')
  assert.equal(await page.locator('.visit').count(), 1)
  await page.press('Show all steps')
  await page.sees(/Please tell.*Told/s, '.visit')

  const { costUsd } = await settled(run)
  assert.ok(costUsd > 0.01)
  await page.follow('History')
  for (const name of ['30 days', '7 days', '24 hours']) {
    await page.getByRole('tab', { name }).click()
    await page.sees(`$${costUsd.toFixed(2)} 1 run`, 'figcaption')
    assert.equal(await page.locator('.bars span').count(), 1)
  }
})

test('markup in a name, an output, a question and an error stays text', async (t) => {
  const steps = {
    say: shell('cat markup'),
    log: { action: 'log', message: MARKUP },
    ask: { action: 'approve', message: MARKUP },
    fail: shell('cat markup >&2; exit 1'),
  }
  const { page, loop } = await started(t, { files: { markup: MARKUP, 'markup.loop': loopFile(steps) } })
  const isText = async (...places) => {
    for (const place of places) await page.sees(MARKUP, place)
    assert.equal(await page.locator('img, #injected').count(), 0)
  }
  const { id } = await loop.upsert({ name: MARKUP, description: MARKUP, file: 'markup.loop' })
  await loop.run({ id })
  await isText('td a', 'td small', '.question')
  await page.locator('.last-run').click()
  await isText('h2', '.question', '[role=log]')
  await page.press(`Approve ask of ${MARKUP}`)
  await page.getByRole('tab', { name: 'Steps' }).click()
  await isText('[aria-label=Error]', '.visit')
  await page.follow('History')
  await isText('td a', 'td small')
})

test('a run shows its branch, and links to its pull request only on the web', async (t) => {
  const files = {
    'edit.loop': loopFile({ edit: shell('echo new > a.txt') }),
    '~/.gitconfig': '[user]\nname=t\nemail=t@example.com',
  }
  const { p, page, loop, url, settled } = await started(t, { files })
  p.write(`${p.bin}/gh`, '#!/bin/sh\necho https://git.example/pull/1')
  const init = 'git init -qb main; git add *.loop; git commit -qm a; git init -q --bare ~/r; git remote add origin ~/r'
  assert.equal((await p.exec('sh', ['-ec', init])).code, 0)
  const { id } = await loop.upsert({ name: 'pr', file: 'edit.loop', createPR: true, worktree: { branch: 'chore/a' } })
  const run = await settled(await loop.run({ id }))
  await page.goto(`${url}/#/runs/${run.id}`)
  await page.sees('chore/a', 'dd')
  assert.equal(await page.locator('dd a').getAttribute('href'), 'https://git.example/pull/1')

  await page.route(`**/loop/runs/${run.id}`, (route) =>
    route.fulfill({ json: { ...run, pullRequest: 'javascript:1' } }),
  )
  await page.reload()
  await page.sees('javascript:1', 'dd')
  assert.equal(await page.locator('dd a').count(), 0)
})

test('it says when the server is gone, and catches up when it is back', async (t) => {
  const { p, page, url, stop } = await started(t)
  const token = (await p.cli('token', 'create', '--label', 'tab')).stdout.trim()
  await page.goto(`${url}/#token=${token}`)
  await page.follow('History')
  await page.sees('No runs yet')
  await stop()
  await page.sees('unreachable', '[role=alert]')
  await p.cli('run', 'quick.loop')
  await serve(p, `--port=${new URL(url).port}`)
  await page.sees(/completed.*CLI/, 'tr')
  assert.equal(await page.getByRole('alert').count(), 0)
})

test('history is paged, overall and for a loop', async (t) => {
  const { page, loop } = await started(t)
  const [gated, other] = await Promise.all(['a', 'b'].map((name) => loop.upsert({ name, file: 'gate.loop' })))
  for (let count = 0; count < 23; count++) await loop.run({ id: gated.id })
  await loop.run({ id: other.id })
  const links = () => page.locator('td a').evaluateAll((all) => all.map(({ hash }) => hash.split('/').at(-1)))
  const ids = (await loop.recentRuns({ limit: 100 })).map(({ id }) => id)

  await page.follow('History')
  await page.hasRows(20)
  assert.deepEqual(await links(), ids.slice(0, 20))
  await page.press('Older')
  await page.hasRows(4)
  assert.deepEqual(await links(), ids.slice(20))
  assert.ok(await page.button('Older').isDisabled())
  await page.press('Newer')
  await page.hasRows(20)

  await page.follow('Loops')
  await page.hasRows(2)
  await page.locator('td').getByRole('link', { name: 'a', exact: true }).click()
  await page.press('Older')
  await page.hasRows(3)
})

test('1,000 loops are paged and filtered, fit a phone, and change without a request each', async (t) => {
  const p = await project(t, { files: FILES })
  const { loop, link } = await serve(p)
  const page = await visit(t, link, { viewport: { width: 360, height: 700 } })
  await page.sees('No loops yet')
  const asked = []
  page.on('request', (request) => asked.push(new URL(request.url()).pathname))
  const save = (index) => loop.upsert({ name: `loop ${index}`, file: 'quick.loop', trigger: HOURLY })
  for (let first = 0; first < 1000; first += 100) {
    await Promise.all(Array.from({ length: 100 }, (_, index) => save(first + index)))
  }
  await page.sees('1,000 loops')
  assert.ok(asked.length < 500, `${asked.length} requests`)
  await page.reload()
  await page.hasRows(25)
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360)
  await page.press('Next')
  await page.sees('loop 25', 'td')

  await page.getByLabel('Filter loops').fill('loop 987')
  await page.hasRows(1)
  asked.length = 0
  await page.press('Run loop 987')
  await page.sees('completed', 'tr')
  await page.sees('1', '[data-label=Runs]')
  assert.ok(!asked.includes('/loop'), 'one loop changed, and all were fetched')
  await page.getByLabel('Filter loops').fill('none')
  await page.sees('No loop matches')
})
