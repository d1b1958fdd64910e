// The tab's one stream of events, and whether the server is there.

import { createContext } from 'preact'
import { useContext } from 'preact/hooks'
import { createClient, type LoopClient, type Result, type ServerEvent } from '../../client/client.js'

const RETRY_MS = [250, 1000, 2000]
const LONGEST_RETRY_MS = 4000

export type ConnectionStatus = 'connecting' | 'live' | 'unreachable' | 'unauthorized'
/** `acted` follows each button, as the server has no event for an answer to a run that is still going. */
export type Update = ServerEvent | { type: 'acted' }

interface ConnectionObserver {
  onStatus(status: ConnectionStatus): void
  /** Why the server refused what a button asked, or nothing once it has taken the next. */
  onRefusal(message: string): void
}

export class Connection {
  readonly api: LoopClient
  isLive = false
  readonly #observer: ConnectionObserver
  readonly #listeners = new Set<(update: Update) => void>()
  #stream?: AbortController

  constructor(token: string, observer: ConnectionObserver) {
    // A header cannot hold other characters, and the failure would read as an unreachable server.
    const sendable = token.replaceAll(/[^!-~]/g, '?')
    this.api = createClient({ baseUrl: new URL('.', location.href).href, token: sendable }).loop
    this.#observer = observer
  }

  /** Listens until `close`, and reconnects. */
  async open(): Promise<void> {
    this.close()
    this.#stream = new AbortController()
    const { signal } = this.#stream
    for (let failures = 0; !signal.aborted; failures++) {
      const { data: events, error } = await this.api.events({ signal })
      for await (const event of events ?? []) {
        if (event.type === 'ready') {
          failures = 0
          this.isLive = true
          this.#observer.onStatus('live')
        }
        this.#tell(event)
      }
      if (signal.aborted) return
      this.isLive = false
      if (error?.name === 'Unauthorized') return this.#observer.onStatus('unauthorized')
      if (error) this.#observer.onStatus('unreachable')
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS[failures] ?? LONGEST_RETRY_MS))
    }
  }

  close(): void {
    this.isLive = false
    this.#stream?.abort()
  }

  listen(listener: (update: Update) => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  async ask<Data>(call: (api: LoopClient) => Promise<Result<Data>>): Promise<Result<Data>> {
    const result = await call(this.api)
    if (result.error?.name === 'Unauthorized') this.#observer.onStatus('unauthorized')
    return result
  }

  async act(call: (api: LoopClient) => Promise<Result<unknown>>): Promise<void> {
    const { error } = await this.ask(call)
    this.#observer.onRefusal(error && error.name !== 'Unauthorized' ? error.data.message : '')
    this.#tell({ type: 'acted' })
  }

  #tell(update: Update): void {
    for (const listener of this.#listeners) listener(update)
  }
}

export const Connected = createContext<Connection | undefined>(undefined)
export const useConnection = (): Connection => useContext(Connected) as Connection
