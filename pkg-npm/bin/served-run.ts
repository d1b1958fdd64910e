// The CLI as the server starts it. Nothing would be left to watch or abort a run that outlived its server.

import { STOP_GRACE_MS } from '../server/grace.js'

if (!process.connected) process.exit(1)
process.on('disconnect', () => {
  process.kill(process.pid, 'SIGTERM')
  setTimeout(() => process.exit(1), STOP_GRACE_MS).unref()
})
process.channel?.unref()
void import('../cli/main.js')
