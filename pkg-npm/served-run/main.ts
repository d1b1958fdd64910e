// The CLI as the server starts it. Nothing would be left to watch or abort a run that outlived its server.

if (!process.connected) process.exit(1)
process.on('disconnect', () => process.kill(process.pid, 'SIGTERM'))
process.channel?.unref()
void import('../cli/main.js')
