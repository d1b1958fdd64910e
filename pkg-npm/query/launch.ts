// From a query's options to the way that each of its claude processes is started.

import { randomUUID } from 'node:crypto'
import type { ChatOptions } from '../../js-shims/generated/engine.js'
import type { Steering } from '../../js-shims/workers/steering.js'
import type { QueryOptions } from './options.js'

/** What `-p` and `forkSession` need, and a caller of `query()` cannot set. */
export interface InternalOptions extends Partial<Pick<ChatOptions, 'approver' | 'isHeadless'>> {
  /** Work in a copy of the session that `sessionId` names. */
  isFork?: boolean
}

export class Launcher {
  /** The permissions, which may change while the query runs. A new process starts with the latest. */
  readonly chat: ChatOptions
  /** The id under which claude saves the conversation. */
  sessionId: string
  /** Whether claude has saved anything under that id. If so, the next process resumes it. */
  isSaved: boolean
  readonly #options: QueryOptions
  readonly #isFork: boolean

  constructor(options: QueryOptions, { approver, isHeadless = false, isFork = false }: InternalOptions) {
    this.chat = {
      permissionMode: options.permissionMode ?? 'default',
      agentMode: options.agentMode ?? 'agent',
      approver: approver ?? (options.canUseTool ? 'caller' : 'nobody'),
      isHeadless,
      system: options.appendSystemPrompt ?? '',
      mayHaveSpent: options.continue === true || options.extraArgs !== undefined,
      allow: options.allowedTools ?? [],
      granted: [],
      deny: options.disallowedTools ?? [],
    }
    const resumed = isFork ? undefined : options.sessionId
    this.sessionId = resumed ?? randomUUID()
    this.isSaved = resumed !== undefined
    this.#options = options
    this.#isFork = isFork
  }

  /** How to start the next process. */
  next(): Omit<Steering, 'connect' | 'receive'> {
    const { effort, extraArgs = [], env, secrets, stderr, pathToClaudeExecutable, sessionId } = this.#options
    const conversationId = this.isSaved ? this.sessionId : this.#isFork ? (sessionId ?? null) : null
    return {
      context: { chat: this.chat, conversationId },
      program: pathToClaudeExecutable,
      args: [...(this.isSaved ? [] : this.#firstArguments()), ...(effort ? ['--effort', effort] : []), ...extraArgs],
      env: { ...env, ...secrets } as Record<string, string>,
      onStderr: stderr,
    }
  }

  #firstArguments(): string[] {
    if (this.#options.continue) return ['--continue', '--system-prompt-snapshot', 'off']
    return [...(this.#isFork ? ['--fork-session'] : []), `--session-id=${this.sessionId}`]
  }
}
