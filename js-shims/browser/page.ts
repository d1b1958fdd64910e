// A resume does not repeat browser steps, so a new browser is first taken to where the old one was.

import type { Scope } from '../run/scope.js'

const BLANK = 'about:blank'

/** For each run, the pages to go back to, by lane. */
const unvisited = new WeakMap<Scope['run'], Map<string, string>>()

export async function withPage<T>({ run, session, lane }: Scope, use: () => Promise<T>): Promise<T> {
  const { jobLog } = run
  if (!jobLog || !session?.currentUrl) return use()
  const pages = unvisited.get(run) ?? new Map(jobLog.past.pages)
  unvisited.set(run, pages)
  const id = lane?.id ?? ''
  const url = pages.get(id)
  if (url && (await session.currentUrl()) === BLANK) await session.navigate(url)
  pages.delete(id)

  const result = await use()
  // The work is done, and a page that has since closed must not undo that.
  const now = await session.currentUrl().catch(() => undefined)
  if (now && now !== BLANK) jobLog.append({ type: 'page', lane: id, url: now })
  return result
}
