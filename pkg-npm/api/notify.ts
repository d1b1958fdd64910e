// Desktop notifications, on macOS.

import { osascript } from '../../js-shims/process/osascript.js'
import { maskAnywhere } from '../../js-shims/secrets/secrets.js'
import { errorMessage } from '../../js-shims/util/values.js'
import { count, duration } from '../runtime/progress/format.js'
import type { Loop } from './loop.js'

export interface NotifyOptions {
  title?: string
  subtitle?: string
  /** The name of a system sound, or true for the default one. */
  sound?: string | boolean
}

export interface NotifyOnOptions extends Pick<NotifyOptions, 'title' | 'sound'> {
  onStart?: boolean
  onComplete?: boolean
  /** When the run fails. */
  onError?: boolean
  onStepError?: boolean
}

const DISPLAY = 'display notification (item 1 of argv) with title (item 2 of argv) subtitle (item 3 of argv)'

/** Never rejects. Where there is no `osascript`, it does nothing. */
export async function notify(
  message: string,
  { title = 'loop-sdk', subtitle = '', sound }: NotifyOptions = {},
): Promise<void> {
  const name = sound === true ? 'default' : sound || ''
  const args = maskAnywhere([message, title, subtitle, name].map(String))
  await osascript(name ? `${DISPLAY} sound name (item 4 of argv)` : DISPLAY, args).catch(
    (error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT') console.error(`the notification was not shown: ${errorMessage(error)}`)
    },
  )
}

/** A mocked or dry run shows none. */
export function notifyOn(loop: Loop, options: NotifyOnOptions = {}): Loop {
  const { onStart = false, onComplete = true, onError = true, onStepError = false, title = loop.name, sound } = options
  const tell = (message: string): Promise<void> => notify(message, { title, sound })
  const { notifier } = loop
  if (onStart) notifier.on('loop:start', () => tell('Started'))
  if (onStepError)
    notifier.on('step:error', ({ step, error }) => tell(`${step} failed: ${error.message.slice(0, 500)}`))
  notifier.on('loop:complete', async ({ status, durationMs, failedItems }) => {
    const failures = failedItems > 0 ? `, but ${count(failedItems, 'item')} failed` : ''
    if (status === 'completed' && onComplete) await tell(`Completed in ${duration(durationMs)}${failures}`)
    if (status === 'suspended' && onComplete) await tell('Waiting for an answer')
    if (status === 'failed' && onError) await tell(`Failed after ${duration(durationMs)}`)
  })
  return loop
}
