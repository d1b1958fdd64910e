// Runs a loop on a browser that only says what it would do: `node examples/run-loopfile.js [FILE]`.
// Worker steps are real, and cost what they usually do.

import { fileURLToPath } from 'node:url'
import { NullSession, runFile } from 'loop-sdk'

const session = new NullSession('logging')
for (const call of ['navigate', 'click', 'type', 'key', 'scroll', 'screenshot']) {
  const nothing = session[call].bind(session)
  session[call] = (...args) => {
    console.log(`[browser] ${call}`, ...args)
    return nothing(...args)
  }
}

const { status } = await runFile(process.argv[2] ?? fileURLToPath(new URL('search.loop', import.meta.url)), session)
process.exitCode = status === 'completed' ? 0 : 1
