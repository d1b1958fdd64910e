const TIME_LIMIT_MS = 60_000

/** Runs AppleScript that reads its text from `argv`, so that none of it is ever part of the script. */
export function osascript(body: string, args: string[], signal?: AbortSignal): Promise<void> {
  const { execFile } = process.getBuiltinModule('node:child_process')
  return new Promise((resolve, reject) => {
    const command = ['-e', `on run argv\n${body}\nend run`, '--', ...args]
    execFile('osascript', command, { signal, timeout: TIME_LIMIT_MS }, (error, _, stderr) => {
      if (!error) resolve()
      else reject(Object.assign(new Error(`osascript failed: ${stderr.trim() || error.code}`), { code: error.code }))
    })
  })
}
