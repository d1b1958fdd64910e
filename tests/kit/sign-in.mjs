// A user whose environment signs in to nothing, so that only their files can.

import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { agentProject } from './agent.mjs'

/**
 * Takes the options of `project`. `p.url` is the model server. It is also the proxy, and refuses to be one, so a
 * request for a real provider goes nowhere. `p.written()` is every argument of `claude` and `codex`, and every journal.
 */
export async function signedOutProject(t, options) {
  const p = await agentProject(t, { replies: 'RESULT: ok', sandbox: true, ...options })
  const url = p.env.ANTHROPIC_BASE_URL
  for (const name of Object.keys(p.env)) if (/_(KEY|BASE_URL)$/.test(name)) delete p.env[name]
  Object.assign(p.env, { HTTPS_PROXY: url, NO_PROXY: '127.0.0.1', AWS_EC2_METADATA_DISABLED: 'true' })
  p.write('~/argv', '')
  for (const name of ['claude', 'codex']) {
    const real = fileURLToPath(new URL(`../node_modules/.bin/${name}`, import.meta.url))
    p.write(join(p.bin, name), `#!/bin/sh\nprintf '%s\\n' "$*" >> '${p.path('~/argv')}'\nexec '${real}' "$@"\n`)
  }
  function written() {
    const folders = ['.loop', '~/.loopdeloop'].filter(p.exists).map(p.path)
    const paths = folders.flatMap((folder) => readdirSync(folder, { recursive: true }).map((it) => join(folder, it)))
    const files = paths.filter((path) => statSync(path).isFile() && !path.endsWith('mcp.json'))
    return [p.path('~/argv'), ...files].map((file) => readFileSync(file, 'utf8')).join('\n')
  }
  const doctor = async (name) => (await p.cli('doctor', '--json')).json.find((finding) => finding.name === name)
  return { ...p, url, written, doctor }
}
