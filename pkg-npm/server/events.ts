// Live events, as server-sent events.

import type { ServerEvent } from '../client/types.js'

const HEARTBEAT_MS = 15_000
/** A reader that falls this far behind is dropped, so that it cannot fill the server's memory. */
const BACKLOG_BYTES = 16 << 20

type Subscriber = (directory: string, event: ServerEvent) => void

export class EventStreams {
  readonly #listeners = new Set<Subscriber>()

  publish(directory: string, event: ServerEvent): void {
    for (const listener of this.#listeners) listener(directory, event)
  }

  /** The events of one project, or of all, until `isAuthorized` gives false, as when a token is revoked. */
  stream(project: string | undefined, isAuthorized: () => boolean): ReadableStream<Uint8Array> {
    let stop = (): void => {}
    const start = (controller: ReadableStreamDefaultController<Uint8Array>): void => {
      const send = (text: string): void => {
        if (isAuthorized() && (controller.desiredSize ?? 0) > 0) controller.enqueue(Buffer.from(text))
        else {
          stop()
          controller.close()
        }
      }
      const listener: Subscriber = (directory, event) => {
        if (directory === (project ?? directory)) send(`data: ${JSON.stringify(event)}\n\n`)
      }
      const heartbeat = setInterval(() => send(':\n\n'), HEARTBEAT_MS).unref()
      stop = () => {
        clearInterval(heartbeat)
        this.#listeners.delete(listener)
      }
      this.#listeners.add(listener)
      listener(project ?? '', { type: 'ready' })
    }
    const backlog = new ByteLengthQueuingStrategy({ highWaterMark: BACKLOG_BYTES })
    return new ReadableStream<Uint8Array>({ start, cancel: () => stop() }, backlog)
  }
}
