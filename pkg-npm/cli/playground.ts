import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { readLoopText } from '../../js-shims/fs/loop-text.js'
import { check } from '../language/editor.js'
import { toYaml } from '../language/yaml.js'
import { listen } from '../server/listen.js'
import { readTestFile } from '../testing/test-file.js'
import { toFragment } from '../web/playground/share.js'
import { type Command, command, EXIT, wholeNumber } from './command.js'
import { stopOnSignals } from './signals.js'

/** A browser keeps drafts by origin, so the port should not change from one day to the next. */
const DEFAULT_PORT = '4097'

/** The file, with the files that it names, and the mocks and vars of the test beside it. */
async function fragmentOf(file: string): Promise<string> {
  const text = readLoopText(file)
  const path = basename(file)
  const files: Record<string, string> = {}
  check(text, { path, files: (named) => (files[named] = readLoopText(resolve(dirname(file), named))) })
  const testFile = `${file.replace(/\.(loop|jsonc?)$/, '')}.test.yaml`
  const { mocks, vars } = existsSync(testFile) ? readTestFile(testFile) : {}
  return toFragment({ path, text, files, mocks: mocks ? toYaml(mocks) : '', vars: vars ? toYaml(vars) : '' })
}

export const playground: Command = command({
  summary: 'Serve the web editor on this machine',
  operands: '[FILE]',
  options: { port: { type: 'string', value: 'N', help: `The port: ${DEFAULT_PORT} by default, or 0 for any` } },
  async run([file], { port = DEFAULT_PORT }): Promise<number> {
    const wanted = wholeNumber('port', port, 0, 65535)
    const fragment = file === undefined ? '' : await fragmentOf(file)
    const [{ Hono }, { serveStatic }] = await Promise.all([import('hono'), import('@hono/node-server/serve-static')])
    // The build puts the page beside the bundle. Nothing of the user's is served.
    const app = new Hono().get('*', serveStatic({ root: join(__dirname, 'playground') }))
    const { url } = await listen(app, '127.0.0.1', wanted)
    const stop = stopOnSignals()
    console.log(`${url}/${fragment}`)
    console.error(`The playground is at that address until Ctrl-C.${file ? ` It edits a copy of ${file}.` : ''}`)
    await once(stop.signal, 'abort')
    return stop.exitCode ?? EXIT.done
  },
})
