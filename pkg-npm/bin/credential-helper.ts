// `credential-helper KEY FILE...` runs the command that claude's settings files have under a key such as `apiKeyHelper`.
// It gets every variable of those files, as it does under plain claude, while the worker gets only some.

import { spawnSync } from 'node:child_process'
import { readJson } from '../../js-shims/workers/sign-in.js'

const [key = '', ...paths] = process.argv.slice(2)
const files = paths.flatMap(readJson).map(({ content }) => content)
const command = files.findLast((settings) => key in settings)?.[key]
const env = Object.assign({}, process.env, ...files.map((settings) => settings.env))
process.exitCode = spawnSync(String(command), { shell: true, env, stdio: 'inherit' }).status ?? 1
