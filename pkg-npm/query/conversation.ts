// A conversation with claude. Its process runs only while there is something to do, and the next one resumes the session.

import { randomUUID } from 'node:crypto'
import { existingDirectory } from '../../js-shims/fs/private-files.js'
import type { ChatOptions } from '../../js-shims/generated/engine.js'
import type { Secrets } from '../../js-shims/secrets/secrets.js'
import type { BackgroundTask, ChatCommand, ChatNote, Modes, Steering } from '../../js-shims/workers/steering.js'
import type { RunLog } from '../runtime/run.js'
import type { Changes } from './changes.js'
import { type Decided, MessageStream } from './message-stream.js'
import type { LooperMessage, ResultMessage } from './messages.js'
import { claudeModel, type QueryOptions } from './options.js'
import { ProcessRuns } from './process-run.js'

const POLL_MS = 250
/** claude starts a turn about a background task just after it has said that the task is over. */
const TASK_GRACE_MS = 500

export interface Turn {
  id: string
  text: string
  /** The caller wrote all of it, so it may be a slash command. */
  isAuthored: boolean
  isSteer?: boolean
  isNote?: boolean
  model?: string
  /** claude has read it. */
  hasStarted?: boolean
  /** Told its result, or nothing if it was dropped. */
  onEnd?(result?: ResultMessage): void
}

export interface ConversationOptions extends Partial<Pick<ChatOptions, 'approver' | 'isHeadless'>> {
  /** Go on in a copy of the session. */
  isFork?: boolean
}

type Answer = Record<string, unknown>
type Question = Extract<ChatCommand, { type: 'control' | 'setMode' }>

/** What is known of the process that runs now. */
interface Process {
  tell?: (command: ChatCommand) => void
  model: string | undefined
  isReady?: boolean
  isBusy?: boolean
  isEnding?: boolean
  isCleared?: boolean
  tasks: BackgroundTask[]
  hasHadTasks?: boolean
}

export class Conversation {
  readonly changes: Changes
  /** The caller's messages, in the order given. */
  readonly turns: Turn[] = []
  /** The session's id. It is `stored` once claude has something to resume. */
  readonly session: { id: string; isStored: boolean }
  compactions = 0
  /** The id of the last message that claude has read. */
  lastRead: string | undefined
  initialization: Answer = {}
  /** More messages may come, so the process stays. */
  expectsInput = false

  readonly #relay: MessageStream
  readonly #options: QueryOptions
  readonly #manner: ConversationOptions
  readonly #chat: ChatOptions
  readonly #sittings: ProcessRuns
  readonly #closing = new AbortController()
  readonly #abort = (): void => void this.close(this.#options.abortController?.signal.reason)
  readonly #questions = new Map<
    string,
    { question?: Question; resolve(answer: Answer): void; reject(error: unknown): void }
  >()
  readonly #idlers: (() => void)[] = []
  #queue: Turn[] = []
  #current: Turn | undefined
  #model: string | undefined
  #process: Process | undefined
  #sitting: Promise<void> | undefined
  #timer: NodeJS.Timeout | undefined
  #lastResult: ResultMessage | undefined
  /** The reader gets it once the process has gone. */
  #failure: { error: unknown } | undefined

  constructor(options: QueryOptions, manner: ConversationOptions = {}) {
    const { permissionMode = 'default', agentMode = 'agent', allowedTools = [], disallowedTools = [] } = options
    const { approver = options.canUseTool ? 'caller' : 'nobody', isHeadless = false, isFork } = manner
    const cwd = existingDirectory(process.cwd(), options.cwd ?? '.')
    const system = options.appendSystemPrompt ?? ''
    this.#chat = {
      permissionMode,
      agentMode,
      approver,
      isHeadless,
      system,
      mayHaveSpent: options.continue === true || options.extraArgs !== undefined,
      allow: allowedTools,
      granted: [],
      deny: disallowedTools,
    }
    ;[this.#options, this.#manner] = [options, manner]
    this.#model = options.model && claudeModel(options.model)
    const resumed = isFork ? undefined : options.sessionId
    this.session = { id: resumed ?? randomUUID(), isStored: resumed !== undefined }
    this.#relay = new MessageStream(cwd, options, this.#decided)
    this.changes = this.#relay.changes
    this.#sittings = new ProcessRuns(isHeadless ? 'prompt' : 'query', { ...options, cwd })
  }

  next(): Promise<IteratorResult<LooperMessage, undefined>> {
    return this.#relay.outbox.next(() => !this.#sitting && (!this.expectsInput || this.isClosed))
  }

  get secrets(): Secrets {
    return this.#sittings.secrets
  }

  get isClosed(): boolean {
    return this.closed.aborted || this.#options.abortController?.signal.aborted === true
  }

  get closed(): AbortSignal {
    return this.#closing.signal
  }

  /** Resolves once no turn is running or queued. */
  untilIdle(): Promise<void> {
    return new Promise((resolve) => {
      this.#idlers.push(resolve)
      this.pump()
    })
  }

  /** Lets the process save the session and exit. */
  async finish(): Promise<void> {
    this.expectsInput = false
    this.pump()
    await this.#sitting
  }

  get waiting(): number {
    return this.#queue.length
  }

  get tasks(): BackgroundTask[] {
    return this.#process?.tasks ?? []
  }

  say(turn: Turn): void {
    if (this.isClosed) throw new Error('the query is closed')
    this.#queue.push(turn)
    this.pump()
  }

  dropQueue(): void {
    for (const turn of this.#queue.splice(0)) {
      if (turn.isSteer) this.#relay.emit({ type: 'user_steer_dropped', uuid: turn.id })
      turn.onEnd?.()
    }
  }

  /** Ends the turn that runs, or the one for which claude is starting. */
  async interrupt(fields?: object): Promise<void> {
    const process = this.#process
    if (!this.isClosed && !process?.isReady) {
      if (this.#failNextTurn('error_cancelled', 'the turn was cancelled')) this.pump()
    } else await this.control('interrupt', fields)
  }

  /** Ends the first queued turn before claude has seen it. False if there is none. */
  #failNextTurn(subtype: ResultMessage['subtype'], why: string): boolean {
    const turn = this.#queue[0]?.isSteer ? undefined : this.#queue.shift()
    if (!turn) return false
    this.#lastResult = this.failure(subtype, why)
    this.#relay.outbox.put(this.#lastResult)
    turn.onEnd?.(this.#lastResult)
    return true
  }

  /** The result of a turn for which claude gave none. */
  failure(subtype: ResultMessage['subtype'], why: string): ResultMessage {
    return {
      ...{ type: 'result', subtype, is_error: true, result: why, session_id: this.session.id },
      ...{ num_turns: 0, duration_ms: 0, total_cost_usd: 0, permission_denials: [] },
      usage: { total_tokens: 0, cached_tokens: 0, input_tokens: 0, output_tokens: 0 },
    }
  }

  control(subtype: string, fields?: object): Promise<Answer> {
    return this.#ask({ type: 'control', id: randomUUID(), request: { subtype, ...fields } })
  }

  async setModel(model: string): Promise<void> {
    await this.control('set_model', { model })
    this.#model = model
    if (this.#process) this.#process.model = model
  }

  async setModes(change: Partial<Modes>): Promise<void> {
    const { permissionMode, agentMode } = { ...this.#chat, ...change }
    await this.#ask({ type: 'setMode', id: randomUUID(), permissionMode, agentMode })
    this.#adopt(change)
  }

  /** Resolves once the process and all that it started have gone. The reader gets the error, if there is one. */
  async close(error?: unknown): Promise<void> {
    if (!this.closed.aborted) {
      this.#failure = error === undefined ? undefined : { error }
      this.#closing.abort()
      this.dropQueue()
      for (const { reject } of this.#questions.values()) reject(error ?? new Error('the query is closed'))
      this.#questions.clear()
      this.pump()
    }
    await this.#sitting
  }

  /** Does whatever can be done next. */
  pump(): void {
    clearTimeout(this.#timer)
    const process = this.#process
    if (!process?.isBusy && this.#queue.length === 0) for (const idler of this.#idlers.splice(0)) idler()
    if (!process) {
      if (!this.isClosed && this.#queue.length + this.#questions.size > 0) this.#sitting = this.#sit()
      if (this.#failure) this.#relay.outbox.put(this.#failure)
      this.#failure = undefined
      this.#relay.outbox.wake()
    } else if (process.isReady && !process.isEnding && !this.isClosed) this.#feed(process)
    // A controller that many queries share must not hold on to those that have nothing to do.
    const isActive = !this.closed.aborted && (this.#process !== undefined || this.expectsInput)
    this.#options.abortController?.signal[isActive ? 'addEventListener' : 'removeEventListener']('abort', this.#abort)
  }

  get #isSpent(): boolean {
    return this.#lastResult?.subtype === 'error_max_cost'
  }

  #feed(process: Process): void {
    for (const entry of this.#questions.values()) {
      const { question } = entry
      entry.question = undefined
      if (question) process.tell?.(question)
    }
    if (this.#isSpent) this.dropQueue()
    if (process.isBusy) {
      const steers = this.#queue.filter((turn) => turn.isSteer)
      this.#queue = this.#queue.filter((turn) => !turn.isSteer)
      for (const steer of steers) this.#send(process, steer)
      return
    }
    if (this.#questions.size > 0) return
    const [turn] = this.#queue
    const model = turn?.model ?? this.#model
    if (process.isCleared) this.#end(process)
    else if (turn && model !== process.model) {
      process.model = model
      this.control('set_model', { model }).catch((error: unknown) => this.close(error))
    } else if (turn) {
      this.#queue.shift()
      ;[this.#current, process.isBusy] = [turn, true]
      this.#send(process, turn)
      this.#feed(process)
    } else if (this.#isSpent || (!this.expectsInput && process.tasks.length === 0)) {
      // A caller that awaits one call after another keeps its process.
      this.#timer = setTimeout(() => this.#end(process), process.hasHadTasks ? TASK_GRACE_MS : 0)
    }
  }

  #end(process: Process): void {
    process.isEnding = true
    process.tell?.({ type: 'end' })
  }

  #send({ tell }: Process, { id, text, isAuthored, isNote }: Turn): void {
    this.#sittings.noteSaid(text)
    tell?.({ type: 'say', id, text, isAuthored, isNote })
  }

  #ask(question: Question): Promise<Answer> {
    return new Promise((resolve, reject) => {
      if (this.isClosed) throw new Error('the query is closed')
      this.#questions.set(question.id, { question, resolve, reject })
      this.pump()
    })
  }

  #adopt(change: Partial<Modes>, grant?: string): void {
    const { permissionMode, agentMode, granted } = Object.assign(this.#chat, change)
    if (grant) granted.push(grant)
    this.#process?.tell?.({ type: 'adopt', permissionMode, agentMode, grant })
  }

  async #sit(): Promise<void> {
    const process: Process = { model: this.#model, tasks: [] }
    this.#process = process
    const poll = setInterval(() => process.tell?.({ type: 'poll' }), POLL_MS)
    const sitting = { model: this.#model, session: this.session.id, signal: this.#closing.signal }
    const ending = await this.#sittings
      .hold({ ...sitting, steering: this.#steering(process), lastResult: () => this.#lastResult })
      .then(
        (log) => {
          // The last answer used up the budget, so claude was not started again.
          const isRefused = log.limitReached && !process.tell && this.#failNextTurn('error_max_cost', log.error ?? '')
          return process.isEnding || isRefused ? undefined : failureOf(log)
        },
        (error: unknown) => error,
      )
    clearInterval(poll)
    this.#relay.end()
    this.#current?.onEnd?.()
    ;[this.#process, this.#sitting, this.#current] = [undefined, undefined, undefined]
    if (ending !== undefined || this.#isSpent) void this.close(ending)
    this.pump()
  }

  #steering(process: Process): Steering {
    const { effort, extraArgs = [], env, secrets, stderr, pathToClaudeExecutable, sessionId } = this.#options
    const { id, isStored } = this.session
    const isFork = this.#manner.isFork === true && !isStored
    const start = this.#options.continue
      ? ['--continue', '--system-prompt-snapshot', 'off']
      : [...(isFork ? ['--fork-session'] : []), `--session-id=${id}`]
    return {
      context: { chat: this.#chat, conversationId: isStored ? id : isFork ? (sessionId ?? null) : null },
      program: pathToClaudeExecutable,
      args: [...(isStored ? [] : start), ...(effort ? ['--effort', effort] : []), ...extraArgs],
      env: { ...env, ...secrets } as Record<string, string>,
      onStderr: stderr,
      connect: (tell) => Object.assign(process, { tell }),
      hear: (message) =>
        message.type === 'note' ? this.#note(process, message as ChatNote) : this.#pass(message as LooperMessage),
    }
  }

  #note(process: Process, note: ChatNote): void {
    if (note.subtype === 'initialized') this.initialization = { ...note.answer, tools: note.tools }
    else if (note.subtype === 'ready') process.isReady = true
    else if (note.subtype === 'cleared') process.isCleared = true
    else if (note.subtype === 'busy') process.isBusy = note.isBusy
    else if (note.subtype === 'withdrawn') this.#relay.approvals.withdraw(note.id)
    else if (note.subtype === 'writing') this.changes.begin(note.id, String(note.path))
    else if (note.subtype === 'tasks')
      Object.assign(process, { tasks: note.tasks.filter((it) => !it.ambient), hasHadTasks: true })
    else if (note.subtype === 'answered') {
      const asker = this.#questions.get(note.id)
      this.#questions.delete(note.id)
      if (note.error === undefined) asker?.resolve(note.answer ?? {})
      else asker?.reject(new Error(`claude refused: ${note.error}`))
    } else {
      this.session.isStored = true
      this.lastRead = note.id
      const index = this.turns.findLastIndex(({ id }) => id === note.id)
      if (index >= 0) this.#relay.index = index
      Object.assign(this.turns[index] ?? {}, { hasStarted: true })
    }
    // The rest of what has been read comes first, and so does whoever waited for an answer.
    setImmediate(() => this.pump())
  }

  #pass(message: LooperMessage): void {
    if (message.type === 'result' && message.is_error) message.result = this.secrets.mask(message.result)
    this.#relay.pass(message)
    // `--continue` picks a session, and `/clear` begins another.
    if ('session_id' in message) this.session.id = message.session_id
    if (message.type === 'system' && message.subtype === 'compact_boundary') this.compactions++
    if (message.type !== 'result') return
    this.#lastResult = message
    this.#current?.onEnd?.(message)
    this.#current = undefined
  }

  readonly #decided: Decided = ({ type, tool_name, request_id }, { denial, isForSession, answers }) => {
    if (denial === undefined && type === 'plan_approval_request') this.#adopt({ agentMode: 'agent' })
    if (isForSession) this.#adopt({}, tool_name === 'Shell' ? 'Bash' : tool_name)
    this.#process?.tell?.({ type: 'answer', id: request_id, denial, answers })
  }
}

/** Why a process went before it was told to. */
function failureOf({ error = 'claude stopped', limitReached }: RunLog): Error {
  return Object.assign(new Error(error), { limitReached })
}
