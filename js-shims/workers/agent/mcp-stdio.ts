// An MCP transport over a child process. The SDK's own would leave the server's children running.

import type { Child } from '../../process/process.js'
import { lines } from './lines.js'

/** How long a server has to exit once its input has ended. */
const EXIT_GRACE_MS = 200

export class StdioTransport {
  onclose?: () => void
  onmessage?: (message: unknown) => void
  readonly #child: Child

  constructor(child: Child) {
    this.#child = child
  }

  async start(): Promise<void> {
    void this.#read()
  }

  async #read(): Promise<void> {
    for await (const line of lines(this.#child.stdout)) {
      try {
        this.onmessage?.(JSON.parse(line))
      } catch {
        // Servers log to stdout, though they should not.
      }
    }
    this.onclose?.()
  }

  async send(message: unknown): Promise<void> {
    this.#child.stdin.write(`${JSON.stringify(message)}\n`)
  }

  async close(): Promise<void> {
    this.#child.stdin.end()
    this.#child.stop(EXIT_GRACE_MS)
    await this.#child.exit
  }
}
