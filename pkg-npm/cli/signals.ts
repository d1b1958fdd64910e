const EXIT_CODES = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 } as const

/** `npx` passes on the Ctrl-C that the terminal has already sent us, so one press can arrive twice. */
const ECHO_MS = 500

/** The first signal cancels the run, which then ends its workers. A second one exits at once. */
export function stopOnSignals(): { readonly signal: AbortSignal; exitCode?: number } {
  const controller = new AbortController()
  const stop: { signal: AbortSignal; exitCode?: number } = { signal: controller.signal }
  let first: number | undefined
  for (const [name, code] of Object.entries(EXIT_CODES)) {
    process.on(name, () => {
      first ??= Date.now()
      if (Date.now() - first > ECHO_MS) process.exit(code)
      stop.exitCode ??= code
      controller.abort()
    })
  }
  return stop
}
