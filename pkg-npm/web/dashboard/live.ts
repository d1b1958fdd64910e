// Data that is fetched once, and then kept up to date from events.

import { useEffect, useState } from 'preact/hooks'
import type { ApiError, LoopClient, Result } from '../../client/client.js'
import { type Connection, type Update, useConnection } from './connection.js'

const DRAW_MS = 40
const GAP_MS = 500

export interface DataSource<Data> {
  load(api: LoopClient): Promise<Result<Data>>
  /** Applies an update without a request. The data may include that update already. */
  patch?(data: Data, update: Update): Data
  /** Whether the update calls for a request. */
  isStale?(update: Update): boolean
  /** A cheaper way than `load` to catch up with such updates. */
  refresh?(api: LoopClient, data: Data, updates: Update[]): Promise<Result<Data>>
  /** The least time between two requests. */
  gapMs?: number
}

export interface Live<Data> {
  data?: Data
  error?: ApiError
}

/** There is one request at a time, and the updates that come meanwhile share the next one. */
function follow<Data>(connection: Connection, source: DataSource<Data>, show: (live: Live<Data>) => void): () => void {
  const { load, patch = (data): Data => data, isStale, refresh, gapMs = GAP_MS } = source
  let live: Live<Data> = {}
  let stale: Update[] = []
  /** Updates that came during the request. Its response may be older, so they are applied again. */
  let duringRequest: Update[] | undefined
  let [isFetching, isDrawing, isStopped] = [false, false, false]

  function set(next: Live<Data>): void {
    live = next
    if (isDrawing) return
    isDrawing = true
    setTimeout(() => {
      isDrawing = false
      if (!isStopped) show(live)
    }, DRAW_MS)
  }

  async function catchUp(): Promise<void> {
    isFetching = true
    while (stale.length > 0 && connection.isLive && !isStopped) {
      const [updates, known] = [stale, live.error || stale.some(({ type }) => type === 'ready') ? undefined : live.data]
      stale = []
      duringRequest = []
      const { data, error } = await connection.ask((api) =>
        known && refresh ? refresh(api, known, updates) : load(api),
      )
      set(error ? { data: live.data, error } : { data: duringRequest.reduce(patch, data) })
      duringRequest = undefined
      if (error?.name === 'Unreachable') stale.push({ type: 'ready' })
      if (error?.name === 'NotFound') set({ error })
      await new Promise((resolve) => setTimeout(resolve, gapMs))
    }
    isFetching = false
  }

  function onUpdate(update: Update): void {
    duringRequest?.push(update)
    const data = live.data && patch(live.data, update)
    if (data !== live.data) set({ ...live, data })
    if (update.type === 'ready' || isStale?.(update)) stale.push(update)
    if (!isFetching) void catchUp()
  }

  const unlisten = connection.listen(onUpdate)
  onUpdate({ type: 'ready' })
  return () => {
    isStopped = true
    unlisten()
  }
}

/** A new `key` starts over with the source. The old data stays until the new has come. */
export function useLive<Data>(source: DataSource<Data>, key?: unknown): Live<Data> {
  const connection = useConnection()
  const [live, setLive] = useState<Live<Data>>({})
  useEffect(() => follow(connection, source, setLive), [connection, key])
  return live
}
