// Preloaded into a server, it takes the time from the file that VIRTUAL_CLOCK names, and cuts the server's naps short.

const { readFileSync } = require('node:fs')

Date.now = () => Number(readFileSync(process.env.VIRTUAL_CLOCK, 'utf8'))
const wait = setTimeout
globalThis.setTimeout = (task, ms, ...rest) => wait(task, ms <= 1000 ? Math.min(ms, 10) : ms, ...rest)
