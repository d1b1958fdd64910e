// Data that is fetched once, and then kept up to date from events.

import { useEffect, useState } from 'preact/hooks'
import type { ApiError, LoopClient, Result } from '../../client/client.js'
import { type Connection, type News, useConnection } from './connection.js'

const DRAW_MS = 40
const GAP_MS = 500

export interface Source<Data> {
  load(api: LoopClient): Promise<Result<Data>>
  /** Takes in news with no request. The data may have that news already. */
  patch?(data: Data, news: News): Data
  /** Whether the news needs a request. */
  isStale?(news: News): boolean
  /** A cheaper way than `load` to catch up with such news. */
  refresh?(api: LoopClient, data: Data, news: News[]): Promise<Result<Data>>
  /** The least time between two requests. */
  gapMs?: number
}

export interface Live<Data> {
  data?: Data
  error?: ApiError
}

/** There is one request at a time, and all the news that comes meanwhile shares the next. */
function follow<Data>(connection: Connection, source: Source<Data>, show: (live: Live<Data>) => void): () => void {
  const { load, patch = (data): Data => data, isStale, refresh, gapMs = GAP_MS } = source
  let live: Live<Data> = {}
  let stale: News[] = []
  /** What came during the request, whose answer may be older. */
  let overtaking: News[] | undefined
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
      const [news, known] = [stale, live.error || stale.some(({ type }) => type === 'ready') ? undefined : live.data]
      stale = []
      overtaking = []
      const { data, error } = await connection.ask((api) => (known && refresh ? refresh(api, known, news) : load(api)))
      set(error ? { data: live.data, error } : { data: overtaking.reduce(patch, data) })
      overtaking = undefined
      if (error?.name === 'Unreachable') stale.push({ type: 'ready' })
      if (error?.name === 'NotFound') set({ error })
      await new Promise((resolve) => setTimeout(resolve, gapMs))
    }
    isFetching = false
  }

  function hear(news: News): void {
    overtaking?.push(news)
    const data = live.data && patch(live.data, news)
    if (data !== live.data) set({ ...live, data })
    if (news.type === 'ready' || isStale?.(news)) stale.push(news)
    if (!isFetching) void catchUp()
  }

  const unlisten = connection.listen(hear)
  hear({ type: 'ready' })
  return () => {
    isStopped = true
    unlisten()
  }
}

/** A new `key` starts over with the source. The old data stays until the new has come. */
export function useLive<Data>(source: Source<Data>, key?: unknown): Live<Data> {
  const connection = useConnection()
  const [live, setLive] = useState<Live<Data>>({})
  useEffect(() => follow(connection, source, setLive), [connection, key])
  return live
}
