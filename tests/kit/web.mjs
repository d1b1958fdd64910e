// A web app that depends on the packed package, and a Chromium to open it in.

import { execFile } from 'node:child_process'
import * as fs from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, extname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { chromium } from 'playwright-core'
import { findBrowser } from '../../pkg-npm/dist/index.js'
import { listen } from './browser.mjs'

const checkout = fileURLToPath(new URL('../..', import.meta.url))
const run = promisify(execFile)
const TYPES = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.wasm': 'application/wasm',
}
const pageOf = (script) =>
  `<!doctype html><link rel="icon" href="data:,"><body><script type="module" src="${script}"></script>`

/** Each builds `main.js` with no plugin or loader, and throws on a warning about anything but size. */
const BUNDLERS = {
  async vite(root, outDir) {
    const { build, createLogger } = await import('vite')
    const warnings = []
    const warn = (message) => warnings.push(message)
    await build({
      root,
      base: './',
      configFile: false,
      logLevel: 'warn',
      customLogger: { ...createLogger('warn'), warn, warnOnce: warn },
      build: { outDir, minify: false, reportCompressedSize: false, chunkSizeWarningLimit: Number.POSITIVE_INFINITY },
    })
    if (warnings.length > 0) throw new Error(warnings.join('\n'))
  },

  async webpack(context, path) {
    const stats = await promisify((await import('webpack')).default)({
      context,
      mode: 'production',
      entry: './main.js',
      output: { path },
      optimization: { minimize: false },
      performance: false,
    })
    if (stats.hasErrors() || stats.hasWarnings()) throw new Error(stats.toString('errors-warnings'))
    fs.writeFileSync(join(path, 'index.html'), pageOf('./main.js'))
  },
}

/**
 * Unpacks the tarball into a new project, whose `index.html` loads `main.js`. All is removed when the test ends.
 *
 * @param {{ after(cleanUp: () => unknown): void }} t The test.
 * @param {object} options
 * @param {Record<string, string>} options.files
 * @param {string[]} [options.packages] Other packages or scopes that the app has, linked from the checkout.
 */
export async function webApp(t, { files, packages = [] }) {
  const dir = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'loop-test-')))
  t.after(() => fs.rmSync(dir, { recursive: true, force: true }))
  const all = { 'package.json': '{"private": true, "type": "module"}', 'index.html': pageOf('./main.js'), ...files }
  for (const [name, text] of Object.entries(all)) {
    fs.mkdirSync(dirname(join(dir, name)), { recursive: true })
    fs.writeFileSync(join(dir, name), text)
  }

  const env = { PATH: process.env.PATH, HOME: dir, npm_config_offline: 'true', npm_config_update_notifier: 'false' }
  const exec = (command, args) => run(command, args, { cwd: dir, env })
  const [{ filename }] = JSON.parse((await exec('npm', ['pack', checkout, '--ignore-scripts', '--json'])).stdout)
  fs.mkdirSync(join(dir, 'node_modules/loop-sdk'), { recursive: true })
  await exec('tar', ['-xzf', filename, '-C', 'node_modules/loop-sdk', '--strip-components=1'])
  for (const name of packages) {
    const link = join(dir, 'node_modules', name)
    const places = ['.', 'tests'].map((folder) => join(checkout, folder, 'node_modules', name))
    fs.mkdirSync(dirname(link), { recursive: true })
    fs.symlinkSync(places.find(fs.existsSync), link)
  }

  return {
    dir,
    /** Runs a program in the project, and rejects unless it exits with 0. */
    exec,
    /** Resolves to the folder of the site that `vite` or `webpack` has built. */
    async build(bundler) {
      await BUNDLERS[bundler](dir, join(dir, bundler))
      return join(dir, bundler)
    },
  }
}

/** Serves a folder on loopback until the test ends, and resolves to its URL. */
export function serve(t, folder, headers = {}) {
  return listen(t, (request, response) => {
    const file = join(folder, new URL(request.url, 'http://127.0.0.1').pathname.replace(/\/$/, '/index.html'))
    fs.readFile(file, (error, body) => {
      response.writeHead(error ? 404 : 200, { 'content-type': TYPES[extname(file)] ?? 'text/plain', ...headers })
      response.end(body)
    })
  })
}

/**
 * Starts Chromium, and resolves to a function that opens a URL in a fresh Playwright page. The page's `problems` lists
 * its uncaught errors and what it has logged as an error or a warning.
 */
export async function pageOpener(t) {
  const browser = await chromium.launch({ executablePath: findBrowser() })
  t.after(() => browser.close())
  return async (url, options) => {
    const page = Object.assign(await browser.newPage(options), { problems: [] })
    page.on('pageerror', (error) => page.problems.push(String(error)))
    page.on('console', (line) => ['error', 'warning'].includes(line.type()) && page.problems.push(line.text()))
    await page.goto(url)
    return page
  }
}
