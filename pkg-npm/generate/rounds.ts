// Having a worker draft something until our checks accept it.

import { errorMessage } from '../../js-shims/util/values.js'
import { Loop } from '../api/loop.js'
import type { Context } from '../runtime/context.js'

const ROUNDS = 4

/** The worker has no tools, so it can only write. Node's `fetch` gives up on an answer after five minutes. */
const DRAFTING = `---
name: generate
tools: []
timeout: 290s
---
## rounds
action: while
until: problems == ""
maxIterations: ${ROUNDS}
steps:
  - name: reply
    action: claudeCli
    model: "{{model}}"
    prompt: "Write what the request below asks for. {{guide}}\\n\\n<request>\\n{{request}}\\n</request>{{problems}}"
  - name: problems
    action: review
`

export interface DraftRequest {
  description: string
  model?: string
  signal?: AbortSignal
}

/** `accept` gets the text of the reply's code block, and throws what is wrong with it. */
export async function draft<T>(
  { description, model = '', signal }: DraftRequest,
  guide: string,
  accept: (text: string) => T | Promise<T>,
): Promise<{ accepted: T; costUsd: number }> {
  let [accepted, problems]: [T | undefined, string] = [undefined, '']
  async function review(ctx: Context): Promise<string> {
    const reply = String(ctx.get('reply'))
    const text = /^(`{3,})[^\n`]*\n(.*\n)\1\s*$/ms.exec(reply)?.[2] ?? reply
    try {
      accepted = await accept(text)
      problems = ''
      return ''
    } catch (error) {
      problems = errorMessage(error)
      return `\n\nYour last draft:\n\n<draft>\n${text}\n</draft>\n\nIt was refused:\n\n${problems}\n\nGive it again, whole and mended.`
    }
  }
  const source = { path: 'generate.loop', text: DRAFTING, customActions: ['review'] }
  const loop = Loop.fromFile('generate', { source, actions: { review } })
  const log = await loop.run({ vars: { guide, request: description, model, problems: '' }, signal, quiet: true })
  if (log.status === 'completed') return { accepted: accepted as T, costUsd: log.usage.costUsd }
  const isInvalid = log.failedStep === 'rounds' && problems && !log.limitReached
  throw new Error(
    isInvalid ? `no draft was valid after ${ROUNDS} tries. The last had:\n${problems}` : (log.error ?? 'cancelled'),
  )
}
