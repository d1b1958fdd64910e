// `loop-sdk playground`, in Chromium.

import assert from 'node:assert/strict'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { get } from 'node:http'
import { after, before, test } from 'node:test'
import { deflateSync, inflateSync } from 'node:zlib'
import { chromium } from 'playwright-core'
import { findBrowser } from '../../pkg-npm/dist/index.js'
import { project } from '../kit/index.mjs'

const FRONT = '---\nname: owls\n---\n\n'
const OWLS = `${FRONT}## fact
action: claudeCli
tools: [Read]
prompt: Tell me about {{topic}}.

## report
action: log
message: "{{fact}}"
`

const link = (sheet) =>
  `#loop=${deflateSync(JSON.stringify({ path: 'owls.loop', mocks: '', vars: '', ...sheet })).toString('base64url')}`

async function serve(t, args = [], files = {}) {
  const { cli } = await project(t, { files })
  const running = cli('playground', '--port', '0', ...args)
  const [line] = await Promise.race([
    once(running.child.stdout, 'data'),
    running.then(({ stderr }) => assert.fail(stderr)),
  ])
  return { cli, url: String(line).trim() }
}

const cleanUps = []
let browser
let home
before(async () => {
  home = (await serve({ after: (cleanUp) => cleanUps.push(cleanUp) })).url
  browser = await chromium.launch({ executablePath: findBrowser() })
})
after(() => Promise.all([browser?.close(), ...cleanUps.map((cleanUp) => cleanUp())]))

/** The test fails if the page throws, logs an error or asks another origin for anything. */
async function visit(t, url, options = {}) {
  const permissions = ['clipboard-read', 'clipboard-write']
  const context = await browser.newContext({ reducedMotion: 'reduce', permissions, ...options })
  context.setDefaultTimeout(15_000)
  const faults = []
  context.on('weberror', (error) => faults.push(error.error().stack))
  context.on('console', (message) => message.type() === 'error' && faults.push(message.text()))
  context.on('request', (sent) => new URL(sent.url()).origin !== new URL(url).origin && faults.push(sent.url()))
  t.after(async () => {
    await context.close()
    assert.deepEqual(faults, [])
  })
  const page = await context.newPage()
  await page.goto(url)
  return page
}

const editor = (page) => page.getByRole('textbox', { name: 'Loop' })
const textOf = async (page) => (await page.locator('.cm-line').allTextContents()).join('\n')
const shows = (page, text) => editor(page).filter({ hasText: text }).waitFor()
const press = (page, name) => page.getByRole('button', { name }).first().click()
const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText())
const notice = (page, text) => page.getByRole('alert').filter({ hasText: text }).waitFor()
const ends = (page, status) => page.getByRole('status').filter({ hasText: status }).waitFor()
const trace = (page) => page.getByRole('tabpanel', { name: 'Run' }).innerText()
const statuses = (page) => page.locator('.step').evaluateAll((steps) => steps.map((step) => step.dataset.status))

async function append(page, text) {
  await editor(page).focus()
  await page.keyboard.press('ControlOrMeta+End')
  await page.keyboard.type(text)
}

test('a typo is reported and fixed, and a mock run shows each prompt and output', async (t) => {
  const page = await visit(t, home + link({ text: OWLS }))
  await append(page, '\n## again\naction: logg\nmessage: bye\n')
  await page.locator('.problem', { hasText: '"logg"' }).getByRole('button', { name: 'Change to "log"' }).click()
  await page.locator('.problem', { hasText: '"logg"' }).waitFor({ state: 'detached' })
  assert.match(await page.locator('.problem').innerText(), /nothing is named "topic"/)
  assert.match(await textOf(page), /## again\naction: log\n/)

  await page.getByRole('tab', { name: 'Mocks and vars' }).click()
  await page.getByLabel('Vars, in YAML').fill('topic: [')
  await press(page, 'Run mocks')
  await ends(page, 'failed')
  assert.match(await trace(page), /^Vars: /)

  await page.getByRole('tab', { name: 'Mocks and vars' }).click()
  await page.getByLabel('Vars, in YAML').fill('topik: owls')
  await page.locator('.problem', { hasText: '"topik", which is not a var' }).waitFor()
  await page.getByLabel('Vars, in YAML').fill('topic: owls')
  await page.getByText('No problems').waitFor()
  await page.locator('.cm-lintRange').waitFor({ state: 'detached' })
  await page.getByLabel('Mocks, in YAML').fill('fact: They hunt at night.')
  await page.keyboard.press('ControlOrMeta+Enter')
  await ends(page, 'completed')
  assert.deepEqual(await statuses(page), ['done', 'done', 'done'])
  assert.match(await trace(page), /Asked\s+Tell me about owls\.\s+Output\s+They hunt at night\./)
})

test('Tab takes a completion, and the graph stays while a line is half typed', async (t) => {
  const page = await visit(t, home + link({ text: OWLS }))
  await append(page, 'retri')
  await page.getByText('This updates once the errors are fixed.').waitFor()
  assert.equal(await page.locator('[inert] .step').count(), 2)
  await page.getByRole('option', { name: 'retries' }).waitFor()
  // CodeMirror ignores a key that comes just after the list opens.
  await page.waitForTimeout(100)
  await page.keyboard.press('Tab')
  await page.keyboard.type('2')
  await page.locator('[inert]').waitFor({ state: 'detached' })
  assert.equal(await textOf(page), `${OWLS}retries: 2`)
})

test('each item of an each shows its own answer, and a failed one marks its step', async (t) => {
  const text = `${FRONT}## all
action: each
items: [a, b, c]
steps:
  - { name: ask, action: claudeCli, tools: [Read], prompt: "About {{item}}", onError: skip }
`
  const page = await visit(t, home + link({ text, mocks: 'ask: { sequence: [first, { error: broke }, third] }' }))
  await press(page, 'Run mocks')
  await ends(page, 'completed')
  assert.deepEqual(await statuses(page), ['done', 'failed'])
  assert.match(await trace(page), /About a\s+Output\s+first.*About b\s+Error.*broke.*About c\s+Output\s+third/s)

  await page.getByRole('tab', { name: 'Describe' }).click()
  const described = await page.getByRole('tabpanel', { name: 'Describe' }).innerText()
  assert.match(described, /Most agent calls\s+3\b.*all\/ask.*Read/s)
})

test('a run lights up the step that it is on, and can be stopped', async (t) => {
  const text = `${FRONT}## all\naction: each\nitems: [${Array(5000).fill(1)}]\nsteps: [{ name: say, action: log, message: hi }]\n`
  const page = await visit(t, home + link({ text }), { reducedMotion: 'no-preference' })
  await press(page, 'Run mocks')
  await page.locator('.step .step[data-status=running]').waitFor()
  await press(page, 'Stop')
  await ends(page, 'cancelled')
  assert.ok(!(await statuses(page)).includes('running'))
})

test('a run that fails far down its list ends with the error in view', async (t) => {
  const text = `${FRONT}## all\naction: each\nitems: [1, 2, 3, 4]\nsteps: [{ name: say, action: log, message: hi }]\n
## last\naction: shell\nrun: make\n`
  const page = await visit(t, home + link({ text }), {
    reducedMotion: 'no-preference',
    viewport: { width: 900, height: 500 },
  })
  const scrolled = (is) =>
    page.waitForFunction((is) => document.querySelector('.visit')?.closest('.pane-body').scrollTop > 0 === is, is)
  await press(page, 'Run mocks')
  await scrolled(true)
  await ends(page, 'failed')
  await scrolled(false)
  assert.match(await trace(page), /^there is no mock for "last"/)
})

test('every template is free of problems, and runs on its mocks', async (t) => {
  const page = await visit(t, home)
  for (const name of ['dependency-sweep', 'docs-audit', 'fix-until-green', 'nightly-qa', 'review-diff']) {
    await press(page, 'Open')
    await press(page, `${name}.loop`)
    await shows(page, `name: ${name}`)
    await page.getByText('No problems').waitFor()
    await press(page, 'Run mocks')
    await ends(page, name === 'nightly-qa' ? 'failed' : 'completed')
    assert.ok((await statuses(page)).includes('done'), name)
  }
})

test('markup stays text', async (t) => {
  const markup = '<img src=x onerror=alert(1)>'
  const text = `${FRONT}## fact\naction: claudeCli\ntools: [Read]\nprompt: ${markup}\n`
  const page = await visit(t, home + link({ path: markup, text, mocks: `fact: ${markup}` }))
  async function showsAsText(...parts) {
    for (const part of parts) await page.locator(part, { hasText: markup }).first().waitFor()
    assert.equal(await page.locator('img[src]').count(), 0)
  }
  await press(page, 'Run mocks')
  await ends(page, 'completed')
  await showsAsText('[aria-label=Editor] h2', 'dt:text("Asked") + dd', 'dt:text("Output") + dd')

  await append(page, `\n## ${markup}\naction: shell\nrun: ${markup}\n`)
  await page.locator('.step-head', { hasText: 'shell' }).waitFor()
  await page.locator('.cm-lintRange', { hasText: markup }).hover()
  await showsAsText('.cm-diagnostic', '.step-head b', '.step-head code', '.problem')
  await press(page, 'Run mocks')
  await page.getByRole('tab', { name: 'Describe' }).click()
  await showsAsText('.failure', '.table th')
  await press(page, 'Open')
  await showsAsText('dialog .row')
})

test('a link, a download and the Mermaid hold the loop', async (t) => {
  const text = `${OWLS}# 🦉\n`
  const page = await visit(t, home + link({ text: OWLS, mocks: 'fact: Hoot.' }))
  await append(page, '# 🦉\n')
  await press(page, 'Share')
  await notice(page, 'copied')
  const other = await visit(t, await clipboard(page))
  await shows(other, '🦉')
  assert.equal(await textOf(other), text)
  await other.getByRole('tab', { name: 'Mocks and vars' }).click()
  assert.equal(await other.getByLabel('Mocks, in YAML').inputValue(), 'fact: Hoot.')

  const [download] = await Promise.all([other.waitForEvent('download'), press(other, 'Download')])
  assert.equal(download.suggestedFilename(), 'owls.loop')
  assert.equal(readFileSync(await download.path(), 'utf8'), text)

  await press(other, 'Copy Mermaid')
  await notice(other, 'copied')
  assert.match(await clipboard(other), /flowchart.*fact.*report/s)
})

test('a shared link holds no secret, and the page keeps its own', async (t) => {
  const key = ['ghp', '_a1B2c3D4e5F6g7H8i9J0k1L2m3'].join('')
  const text = OWLS.replace('name: owls', 'name: owls\nvars: {password: open sesame}').replace('{{topic}}', key)
  const given = { text, vars: 'topic: owls\ntoken: hoot-hoot\n', mocks: 'fact: I was told hoot-hoot.' }
  const page = await visit(t, home + link({ ...given, files: { 'b.loop': `# ${key}` } }))
  await press(page, 'Share')
  await notice(page, 'but not their secrets')
  const shared = JSON.parse(inflateSync(Buffer.from((await clipboard(page)).split('#loop=')[1], 'base64url')))
  assert.deepEqual(shared, {
    path: 'owls.loop',
    text: text.replace(key, 'secret-removed').replace('open sesame', 'secret-removed'),
    vars: 'topic: owls\ntoken: secret-removed\n',
    mocks: 'fact: I was told secret-removed.',
    files: { 'b.loop': '# secret-removed' },
  })
  assert.equal(await textOf(page), text)
})

test('a draft outlives a reload, a bad link, a good link, a template and a second tab', async (t) => {
  const page = await visit(t, home + link({ text: OWLS }))
  await append(page, '# mine')
  await page.reload()
  await shows(page, '# mine')

  for (const [fragment, message] of [
    [link({ text: OWLS }).slice(0, -9), 'damaged'],
    [link({ text: 'x'.repeat(20_000_000) }), 'at most 1 MB'],
    [link({ text: 7 }), 'damaged'],
  ]) {
    await page.goto(home + fragment)
    await notice(page, message)
    assert.equal(await textOf(page), `${OWLS}# mine`)
  }

  const second = await page.context().newPage()
  await second.goto(home)
  await append(second, ' in the second tab')
  await page.bringToFront()
  await append(page, ' in the first tab')
  await page.goto(home + link({ text: `${OWLS}# theirs` }))
  await shows(page, '# theirs')
  await append(page, '!')
  await press(page, 'Open')
  await press(page, 'docs-audit.loop')
  await shows(page, 'docs-audit')

  for (const [index, end] of ['# theirs!', '# mine in the first tab', '# mine in the second tab'].entries()) {
    await press(page, 'Open')
    await page
      .getByRole('button', { name: /^owls\.loop/ })
      .nth(index)
      .click()
    await shows(page, end)
  }
})

test('the keyboard reaches every control, and a phone needs no sideways scrolling', async (t) => {
  const page = await visit(t, home + link({ text: OWLS, vars: 'topic: owls' }), {
    viewport: { width: 360, height: 700 },
  })
  await editor(page).waitFor()
  const reached = []
  while (reached.at(-1) !== 'Run mocks' && reached.length < 20) {
    await page.keyboard.press('Tab')
    reached.push(await page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent))
  }
  assert.match(reached.join(), /^Open,Download,Share,Loop,Graph,Copy Mermaid,fact.*,report.*,Run,Dry run,Run mocks$/)
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360)

  await page.getByRole('button', { name: /^report/ }).press('Enter')
  assert.equal(await page.locator('.cm-focused .cm-activeLine').innerText(), '## report')
  await page.getByRole('tab', { name: 'Graph' }).press('ArrowRight')
  await page.getByText('Most agent calls').waitFor()
})

test('the command opens a file with its subloops and its test’s mocks, and serves only the page', async (t) => {
  const files = {
    'owls.loop': `${OWLS}\n## more\naction: subloop\nloop: parts/more.loop\n`.replaceAll('\n', '\r\n'),
    'parts/more.loop': '---\nname: more\n---\n\n## bye\naction: log\nmessage: Good night.\n',
    'owls.test.yaml': 'vars: { topic: owls }\nmocks: { fact: Hoot. }',
  }
  const { url, cli } = await serve(t, ['owls.loop'], files)
  const page = await visit(t, url)
  await press(page, 'Run mocks')
  await ends(page, 'completed')
  assert.match(await trace(page), /about owls.*Hoot\..*Good night/s)

  const { hostname, port } = new URL(url)
  assert.equal(hostname, '127.0.0.1')
  for (const path of ['/owls.loop', '/../core.cjs', '/%2e%2e/core.cjs']) {
    const [response] = await once(get({ hostname, port, path }), 'response')
    assert.ok([400, 404].includes(response.resume().statusCode), path)
  }
  for (const [args, code, message] of [
    [['--port', port], 1, /is in use/],
    [['--port', '70000'], 2, /--port takes a number/],
    [['missing.loop'], 1, /missing\.loop/],
  ]) {
    const result = await cli('playground', ...args)
    assert.match(result.stderr, message)
    assert.equal(result.code, code)
  }
})
