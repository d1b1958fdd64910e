import type { ErrandJob } from './generated/engine.js'
import { withPage } from './page.js'
import type { Scope } from './scope.js'
import { browserOf } from './session.js'

/** Carries out a browser step or a `send`. Only a screenshot has a result. */
export async function perform(scope: Scope, job: ErrandJob): Promise<Buffer | undefined> {
  const { action, text = '', selector, x, y, deltaX, deltaY } = job
  if (action === 'send') return void (await (await import('./send.js')).send(job, scope.signal))
  const session = browserOf(scope)
  const calls = {
    navigate: () => session.navigate(text),
    click: () => session.click(defined({ selector, text: job.text, x, y })),
    type: () => session.type(text),
    key: () => session.key(text),
    scroll: () => session.scroll(defined({ x, y, deltaX, deltaY })),
    screenshot: () => session.screenshot(),
  }
  const result = await withPage<unknown>(scope, calls[action])
  return action === 'screenshot' ? (result as Buffer) : undefined
}

function defined<T extends object>(options: T): T {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as T
}
