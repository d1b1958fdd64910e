// Preload this to have the CLI killed just before its Nth journal write or git command, where N is $CRASH_AT.

const fs = require('node:fs')
const children = require('node:child_process')

let left = Number(process.env.CRASH_AT)
const journals = new Set()

function before(owner, name, counts) {
  const real = owner[name]
  owner[name] = (...args) => {
    if (counts(...args) && --left === 0) process.kill(process.pid, 'SIGKILL')
    return real(...args)
  }
}

const { openSync } = fs
fs.openSync = (path, ...rest) => {
  const descriptor = openSync(path, ...rest)
  journals[String(path).endsWith('journal.jsonl') ? 'add' : 'delete'](descriptor)
  return descriptor
}
for (const name of ['writeFileSync', 'writeSync']) before(fs, name, (file) => journals.has(file))
before(children, 'execFile', () => true)
