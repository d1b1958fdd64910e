// A throwaway project, in which the built package runs on the real `claude` against a scripted model.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import * as fs from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { modelServer } from './model-server.mjs'

const checkout = fileURLToPath(new URL('../..', import.meta.url))

/** A program that runs the real `codex`, which can be pointed at another server only by its arguments. */
function codexOn(url) {
  const provider = `name="mock",base_url="${url}/v1",wire_api="responses",env_key="MOCK_KEY",request_max_retries=0,stream_max_retries=0`
  const config = [
    'model_provider="mock"',
    `model_providers.mock={${provider}}`,
    'analytics.enabled=false',
    'check_for_update_on_startup=false',
  ]
  const codex = join(checkout, 'tests/node_modules/.bin/codex')
  return `#!/bin/sh\nexec '${codex}' "$@" ${config.map((pair) => `-c '${pair}'`).join(' ')}\n`
}

/**
 * Nothing comes from the caller's environment, so no test can reach a real account. `bin/` is first on PATH and holds
 * `claude`, `codex` and `node`. Scripts in the project can import `loop-sdk`. All is removed when the test ends.
 *
 * @param {{ after(cleanUp: () => unknown): void }} t The test.
 * @param {object} [options]
 * @param {import('./model-server.mjs').Reply | import('./model-server.mjs').Reply[]} [options.replies]
 * @param {Record<string, string | object>} [options.files] See `write`.
 * @param {boolean} [options.sandbox] Sets IS_SANDBOX, without which root cannot run a worker that has no allowlist.
 * @param {Record<string, string | undefined>} [options.env] Adds variables, or with `undefined` removes them.
 */
export async function project(t, { replies = [], files = {}, sandbox = false, env: extra = {} } = {}) {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'loop-test-')))
  const [dir, home, tmp, bin, modules] = ['project', 'home', 'tmp', 'bin', 'node_modules'].map((name) => {
    fs.mkdirSync(join(root, name))
    return join(root, name)
  })
  fs.symlinkSync(process.execPath, join(bin, 'node'))
  fs.symlinkSync(join(checkout, 'tests/node_modules/.bin/claude'), join(bin, 'claude'))
  fs.symlinkSync(checkout, join(modules, 'loop-sdk'))

  const model = await modelServer(replies)
  const running = new Map()
  t.after(async () => {
    for (const child of running.keys()) child.kill()
    await Promise.all(running.values())
    model.close()
    fs.rmSync(root, { recursive: true, force: true, maxRetries: 5 })
  })

  const env = {
    PATH: `${bin}:/usr/bin:/bin`,
    HOME: home,
    TMPDIR: tmp,
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: 'dummy',
    MOCK_KEY: 'dummy',
    CLAUDE_CODE_MAX_RETRIES: '0',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_TELEMETRY: '1',
    DISABLE_AUTOUPDATER: '1',
    DISABLE_ERROR_REPORTING: '1',
    ...(sandbox && { IS_SANDBOX: '1' }),
    ...extra,
  }

  /** Relative to the project, or to its HOME after `~/`. */
  const path = (name) => (name.startsWith('~/') ? join(home, name.slice(2)) : resolve(dir, name))

  /** Writes an object as JSON, and text that starts with `#!` as a program. It replaces a link, not its target. */
  function write(name, content) {
    const data = typeof content === 'string' ? content : JSON.stringify(content)
    fs.mkdirSync(dirname(path(name)), { recursive: true })
    fs.rmSync(path(name), { force: true })
    fs.writeFileSync(path(name), data, { mode: data.startsWith('#!') ? 0o755 : 0o644 })
  }
  write(join(bin, 'codex'), codexOn(model.url))
  for (const [name, content] of Object.entries(files)) write(name, content)

  /**
   * Resolves to `{code, signal, stdout, stderr, json}`, where `json` parses stdout. The promise's `child` is the
   * process.
   */
  function exec(command, args, { input = '' } = {}) {
    const child = spawn(command, args, { cwd: dir, env })
    child.stdin.on('error', () => {}).end(input)
    const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')])
    const done = ended.finally(() => running.delete(child))
    running.set(child, done)
    const result = done.then(([stdout, stderr, [code, signal]]) =>
      Object.defineProperty({ code, signal, stdout, stderr }, 'json', {
        get() {
          try {
            return JSON.parse(stdout)
          } catch {
            throw new Error(`stdout is not JSON (exit ${code ?? signal}):\n${stdout}\n${stderr}`)
          }
        },
      }),
    )
    return Object.assign(result, { child })
  }

  let scripts = 0
  return {
    dir,
    home,
    tmp,
    bin,
    env,
    requests: model.requests,
    path,
    write,
    read: (name) => fs.readFileSync(path(name), 'utf8'),
    exists: (name) => fs.existsSync(path(name)),
    exec,
    /** Runs `loop-sdk` with these arguments. */
    cli: (...args) => exec(process.execPath, [join(checkout, 'pkg-npm/dist/cli.cjs'), ...args]),
    /** Runs the source of an ES module. */
    script(source) {
      const file = join(root, `script-${++scripts}.mjs`)
      write(file, source)
      return exec(process.execPath, [file])
    },
  }
}
