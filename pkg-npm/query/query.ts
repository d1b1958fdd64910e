// `loop-sdk/query`: a live agent that a program can steer.

import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { isMap } from '../../js-shims/util/values.js'
import type { BackgroundTask } from '../../js-shims/workers/steering.js'
import type { Restoration } from './changes.js'
import { Conversation, type Turn } from './conversation.js'
import type { FileModification, LooperMessage, ResultMessage } from './messages.js'
import { type AgentMode, checkOptions, claudeModel, type PermissionMode, type QueryOptions } from './options.js'

export * from './messages.js'
export type { AgentMode, CanUseTool, PermissionMode, PermissionResult, QueryOptions } from './options.js'
export * from './tool-calls.js'
export type { BackgroundTask as Task, Restoration }

/** The most messages that we take from the caller's iterable before claude has run them. It may be endless. */
const READ_AHEAD = 100

/** `model` is for this message alone. With `priority: 'now'` it steers the turn that is running. */
export type UserMessage = string | { content: string; model?: string; priority?: 'now' }

/** One of the messages that this query was given, counted from 0. */
export interface MessageRef {
  index: number
}

export interface QueryRequest {
  prompt: UserMessage | AsyncIterable<UserMessage> | Iterable<UserMessage>
  options?: QueryOptions
}

/** Starts claude at once. Read the query to its end, leave the loop, or call `close`. */
export function query({ prompt, options = {} }: QueryRequest): Query {
  checkOptions(options)
  return new Query(prompt, options)
}

export type { Query }

class Query implements AsyncIterableIterator<LooperMessage> {
  readonly #conversation: Conversation
  readonly #options: QueryOptions

  constructor(prompt: QueryRequest['prompt'], options: QueryOptions) {
    this.#conversation = new Conversation(options)
    this.#options = options
    options.abortController?.signal.throwIfAborted()
    const isSource =
      typeof prompt === 'object' && [Symbol.asyncIterator, Symbol.iterator].some((it) => it in Object(prompt))
    if (isSource) void this.#read(prompt as AsyncIterable<UserMessage>)
    else this.send(prompt as UserMessage)
  }

  [Symbol.asyncIterator](): this {
    return this
  }

  next(): Promise<IteratorResult<LooperMessage, undefined>> {
    return this.#conversation.next()
  }

  async return(): Promise<IteratorResult<LooperMessage, undefined>> {
    await this.close()
    return { value: undefined, done: true }
  }

  /** Ends claude now. It resolves once claude, and every process that it started, has gone. */
  close(): Promise<void> {
    return this.#conversation.close()
  }

  /** Queues a message, and gives its uuid. */
  send(message: UserMessage): string {
    const turn = turnOf(message)
    this.#conversation.say(turn)
    this.#conversation.turns.push(turn)
    return turn.id
  }

  /** Stops the running turn. Queued messages then run. */
  async interrupt(): Promise<void> {
    await this.#conversation.interrupt()
  }

  /** Stops the running turn, and drops queued messages. */
  async stop(): Promise<void> {
    this.#conversation.dropQueue()
    await this.#conversation.interrupt({ cancel_queued: true })
  }

  async setModel(name: string): Promise<void> {
    await this.#conversation.setModel(claudeModel(name))
  }

  async setPermissionMode(permissionMode: PermissionMode): Promise<void> {
    checkOptions({ permissionMode: permissionMode ?? '' })
    await this.#conversation.setModes({ permissionMode })
  }

  async setAgentMode(agentMode: AgentMode): Promise<void> {
    checkOptions({ agentMode: agentMode ?? '' })
    await this.#conversation.setModes({ agentMode })
  }

  async listModels(): Promise<{ id: string; displayName: string; description: string }[]> {
    const { models } = (await this.#conversation.control('list_models')) as { models: Record<string, string>[] }
    const listed = models.map(({ value, resolvedModel = value, displayName = '', description = '' }) => {
      return { id: `anthropic/${resolvedModel}`, displayName, description }
    })
    return [...new Map(listed.map((model) => [model.id, model])).values()]
  }

  getContextUsage(): Promise<{
    totalTokens: number
    maxTokens: number
    categories: { name: string; tokens: number }[]
  }> {
    return this.#conversation.control('get_context_usage') as never
  }

  /** The status and tools of each MCP server. Its definition is left out, since that may hold a secret. */
  async mcpStatus(): Promise<{ name: string; status: string; tools: { name: string }[] }[]> {
    const { mcpServers } = (await this.#conversation.control('mcp_status')) as {
      mcpServers: { name: string; status: string; tools?: [] }[]
    }
    return mcpServers.map(({ name, status, tools = [] }) => ({ name, status, tools }))
  }

  async listBackground(): Promise<BackgroundTask[]> {
    return this.#conversation.tasks
  }

  async stopTask(id: string): Promise<void> {
    if (!this.#conversation.tasks.some((task) => task.task_id === id))
      throw new Error(`no background task has the id ${id}`)
    await this.#conversation.control('stop_task', { task_id: id })
  }

  /**
   * Replaces the conversation so far with a summary, once the queued messages have run. False if nothing has been said
   * yet.
   */
  async compact(): Promise<boolean> {
    await this.#conversation.untilIdle()
    const isNew = !this.#conversation.isSaved && !this.#options.continue
    if (isNew && !this.#conversation.isClosed) return false
    const before = this.#conversation.compactions
    const result = await runTurn(this.#conversation, turnOf('/compact'))
    if (this.#conversation.compactions === before)
      throw new Error(`nothing was compacted: ${result?.result ?? 'it was stopped'}`)
    return true
  }

  async initializationResult(): Promise<{ commands: { name: string; description: string }[]; tools: string[] }> {
    await this.#conversation.control('mcp_status')
    return this.#conversation.initialization as never
  }

  async renameSession(title: string): Promise<void> {
    await this.#conversation.control('rename_session', { title })
  }

  /** What restoring the files to before a message would change. */
  async checkpointPreview({ index }: MessageRef): Promise<Restoration> {
    return this.#conversation.changes.preview(this.#checked(index))
  }

  /** Puts the files back as they were before a message. The conversation stays. */
  async checkpointRestore({ index }: MessageRef): Promise<FileModification[]> {
    await this.#conversation.untilIdle()
    return this.#conversation.changes.restore(this.#checked(index))
  }

  async checkpointRedo(): Promise<FileModification[]> {
    await this.#conversation.untilIdle()
    return this.#conversation.changes.redo()
  }

  /** The agent's changes that have not been accepted, merged into one for each file. */
  async listFileModifications(): Promise<FileModification[]> {
    return this.#conversation.changes.list()
  }

  async acceptFileModifications(path?: string): Promise<void> {
    this.#conversation.changes.accept(path)
  }

  async revertFileModifications(path?: string): Promise<FileModification[]> {
    await this.#conversation.untilIdle()
    return this.#conversation.changes.revert(path)
  }

  /** Stops the agent, and forgets a message and all after it. The files stay. */
  async truncateMessages({ index }: MessageRef): Promise<void> {
    const conversation = this.#conversation
    this.#checked(index)
    await this.stop()
    await conversation.untilIdle()
    const first = conversation.turns.slice(index).find((turn) => turn.hasStarted)
    if (first) await rewind(conversation, first)
    conversation.turns.length = index
    conversation.changes.truncate(index)
  }

  /** Truncates at a message, and sends it again, or `text` in its place. */
  async resend({ index }: MessageRef, text?: string): Promise<string> {
    const old = this.#conversation.turns[index]
    if (!old) throw new RangeError(`there is no message ${index}`)
    await this.truncateMessages({ index })
    return this.send({ content: text ?? old.text, model: old.model })
  }

  /** Copies the conversation before a message, or all of it, into a new session. This query stays in its own. */
  async forkSession(before?: MessageRef): Promise<{ sessionId: string }> {
    const { turns } = this.#conversation
    const index = before ? this.#checked(before.index) : turns.length
    await this.#conversation.untilIdle()
    if (!this.#conversation.isSaved) throw new Error('nothing has been said yet')
    const options = {
      ...this.#options,
      sessionId: this.#conversation.sessionId,
      continue: false,
      standalone: true,
      mcpServers: undefined,
    }
    const fork = new Conversation(options, { isFork: true })
    fork.expectsInput = true
    try {
      // claude saves a fork only once it has a new message, so we send one and then rewind to before it.
      const placeholder = { ...turnOf('Forked.'), isSilent: true }
      await runTurn(fork, placeholder)
      await fork.untilIdle()
      await rewind(fork, turns.slice(index).find((turn) => turn.hasStarted) ?? placeholder)
      await fork.finish()
      return { sessionId: fork.sessionId }
    } finally {
      await fork.close()
    }
  }

  #checked(index: number): number {
    const { length } = this.#conversation.turns
    if (Number.isInteger(index) && index >= 0 && index <= length) return index
    throw new RangeError(`index must be from 0 to ${length}, as this query has had ${length} messages, not ${index}`)
  }

  async #read(source: AsyncIterable<UserMessage> | Iterable<UserMessage>): Promise<void> {
    const conversation = this.#conversation
    conversation.expectsInput = true
    conversation.advance()
    try {
      const messages = Symbol.asyncIterator in source ? source[Symbol.asyncIterator]() : source[Symbol.iterator]()
      // End the iterator as soon as the query closes. One that waits, as for a line of input, would otherwise stay
      // open.
      const release = async (): Promise<unknown> => messages.return?.()
      conversation.closed.addEventListener('abort', () => void release().catch(() => {}))
      for (;;) {
        // Don't await a plain list: its messages must be queued before the caller can call `send` or `stop`.
        const coming = messages.next()
        const { done, value } = 'then' in coming ? await coming : coming
        if (done) break
        this.send(value)
        while (conversation.queueLength >= READ_AHEAD) await sleep(50)
      }
    } catch (error) {
      // If the query was closed already, the error came from `send`, and this call does nothing.
      await conversation.close(error)
    }
    conversation.expectsInput = false
    conversation.advance()
  }
}

function turnOf(message: UserMessage): Turn {
  const { content, model, priority, ...others } = isMap(message)
    ? message
    : ({ content: message } as Exclude<UserMessage, string>)
  if (typeof content !== 'string' || !content.trim()) throw new TypeError('a message needs some text')
  if (Object.keys(others).length > 0 || (priority !== undefined && (priority !== 'now' || model))) {
    throw new TypeError('a message takes content, and either a model or priority: "now"')
  }
  return {
    id: randomUUID(),
    text: content,
    isAuthored: true,
    isSteer: priority === 'now',
    model: model && claudeModel(model),
  }
}

/** Queues a message, and waits for its result. There is none if it was dropped. */
function runTurn(conversation: Conversation, turn: Turn): Promise<ResultMessage | undefined> {
  return new Promise((onEnd) => conversation.say({ ...turn, onEnd }))
}

/** Has claude forget a message and all that came after it. */
async function rewind(conversation: Conversation, { id }: Turn): Promise<void> {
  const request = { target_message_uuid: id, last_seen_user_message_uuid: conversation.lastRead }
  const { rewound, error } = await conversation.control('rewind_conversation', request)
  if (!rewound) throw new Error(`claude cannot go back to that message, as after a compaction: ${error}`)
  conversation.lastRead = conversation.turns
    .slice(
      0,
      conversation.turns.findIndex((turn) => turn.id === id),
    )
    .findLast((turn) => turn.hasStarted)?.id
}
