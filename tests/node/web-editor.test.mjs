// `loop-sdk/codemirror` in examples/web-editor, built from the packed package and driven in Chromium.

import assert from 'node:assert/strict'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { pageOpener, serve, webApp } from '../kit/web.mjs'

const example = (name) => [name, readFileSync(new URL(`../../examples/web-editor/${name}`, import.meta.url), 'utf8')]
const textOf = async (page) => (await page.locator('.cm-line').allTextContents()).join('\n')

async function addStep(page, text) {
  await page.locator('.cm-content').focus()
  await page.keyboard.press('ControlOrMeta+End')
  await page.keyboard.press('Enter')
  await page.keyboard.insertText(text)
}

test('the example editor', async (t) => {
  const files = Object.fromEntries(['index.html', 'main.js'].map(example))
  const [app, open] = await Promise.all([webApp(t, { files, packages: ['@codemirror'] }), pageOpener(t)])
  const urls = {}

  async function visit(t, bundler = 'vite') {
    const page = await open(urls[bundler])
    page.setDefaultTimeout(15_000)
    t.after(() => assert.deepEqual(page.problems, []))
    return page
  }

  for (const bundler of ['vite', 'webpack']) {
    const site = await app.build(bundler)
    urls[bundler] = await serve(t, site)

    await t.test(`built by ${bundler}, takes typing, a fix and a mock run, on one engine`, async (t) => {
      const page = await visit(t, bundler)
      await addStep(page, '## report\naction: log\n')
      await page.keyboard.type('message: "🦉 {{factt}}"')
      await page.locator('.cm-lintRange', { hasText: 'factt' }).hover()
      await page.locator('.cm-diagnosticAction').click()
      await page.locator('.cm-lintRange').waitFor({ state: 'detached' })
      assert.match(await textOf(page), /message: "🦉 \{\{fact\}\}"$/)

      await page.getByRole('button', { name: 'Run with mocks' }).click()
      assert.equal(await page.locator('output:not(:empty)').innerText(), '🦉 Owls hunt at night.\ncompleted')

      const scripts = readdirSync(site, { recursive: true }).filter((file) => file.endsWith('.js'))
      const code = scripts.map((file) => readFileSync(join(site, file), 'utf8')).join()
      assert.equal(code.split(btoa('\0asm\x01\0')).length - 1, 1)
    })
  }

  await t.test('highlights, completes, explains, fixes by keyboard and folds', async (t) => {
    const page = await visit(t)
    await page.locator('.cm-loop-action', { hasText: 'claudeCli' }).hover()
    await page.locator('.cm-loop-help strong', { hasText: 'claudeCli' }).waitFor()

    await addStep(page, '## report\naction: ')
    await page.keyboard.type('lo')
    await page.getByRole('option', { name: /^log$/ }).click()
    await page.keyboard.insertText('\nmesage: hi')
    for (let left = ': hi'.length; left > 0; left--) await page.keyboard.press('ArrowLeft')
    await page.keyboard.press('ControlOrMeta+.')
    assert.match(await textOf(page), /owls\.\n\n## report\naction: log\nmessage: hi$/)

    await page.locator('[title="Fold line"]').first().click()
    assert.match(await textOf(page), /## fact…\n\n## report/)
  })

  await t.test('goes to a definition, and renames a step with its refs', async (t) => {
    const page = await visit(t)
    await addStep(page, '## report\naction: log\nmessage: "🦉 {{fact}}"')
    const ref = page.locator('.cm-loop-ref', { hasText: 'fact' })
    const selectedLine = () =>
      page.evaluate(() => getSelection().anchorNode.parentElement.closest('.cm-line').textContent)
    await ref.click({ modifiers: ['ControlOrMeta'] })
    assert.equal(await selectedLine(), '## fact')
    await ref.click()
    await page.keyboard.press('F12')
    assert.equal(await selectedLine(), '## fact')

    await page.keyboard.press('F2')
    await page.keyboard.type('report\n')
    await page.getByLabel(/report.*New name/).waitFor()
    await page.keyboard.type('trivia\n')
    await page.locator('.cm-dialog').waitFor({ state: 'detached' })
    assert.match(await textOf(page), /## trivia\n.*"🦉 \{\{trivia\}\}"$/s)
  })
})
