import type { BrowserJob } from '../generated/engine.js'
import type { Scope } from '../run/scope.js'
import { withPage } from './page.js'
import { browserOf } from './session.js'

/** Carries out a browser step. Only a screenshot has a result. */
export async function browse(scope: Scope, job: BrowserJob): Promise<Buffer | undefined> {
  const { action, selector, x, y, deltaX, deltaY } = job
  const [session, text] = [browserOf(scope), job.text ?? '']
  const calls = {
    navigate: () => session.navigate(text),
    click: () => session.click(withoutNulls({ selector, text: job.text, x, y })),
    type: () => session.type(text),
    key: () => session.key(text),
    scroll: () => session.scroll(withoutNulls({ x, y, deltaX, deltaY })),
    screenshot: () => session.screenshot(),
  }
  const result = await withPage<unknown>(scope, calls[action])
  return action === 'screenshot' ? (result as Buffer) : undefined
}

function withoutNulls<T extends object>(options: T): { [Key in keyof T]?: NonNullable<T[Key]> } {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== null)) as never
}
