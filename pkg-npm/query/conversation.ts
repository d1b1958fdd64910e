// Decides when each of the caller's messages goes to claude, and when a claude process starts and ends.
//
// A process runs only while there is work for it. If more work comes later, a new process resumes the conversation.
// Whatever changes the state then calls `advance`, which does all that has become possible.

import { randomUUID } from 'node:crypto'
import { existingDirectory } from '../../js-shims/fs/private-files.js'
import type { Secrets } from '../../js-shims/secrets/secrets.js'
import type { BackgroundTask, ChatNote, Modes, Steering } from '../../js-shims/workers/steering.js'
import type { RunLog } from '../runtime/run.js'
import type { Changes } from './changes.js'
import { ClaudeProcess } from './claude-process.js'
import { type ControlRequest, ControlRequests, type ControlResponse } from './control-requests.js'
import { type InternalOptions, Launcher } from './launch.js'
import { MessageStream, type OnDecision } from './message-stream.js'
import type { LooperMessage, ResultMessage } from './messages.js'
import { claudeModel, type QueryOptions } from './options.js'
import { ProcessRunner } from './process-run.js'

/** How often we ask claude what its running commands have printed. */
const POLL_MS = 250
/**
 * When a background task ends, claude begins a turn about it a moment later. We wait this long before ending claude.
 */
const TASK_GRACE_MS = 500

/** One message for claude. */
export interface Turn {
  id: string
  text: string
  /** The caller wrote all of the text, so a leading `/` may be a slash command. */
  isAuthored: boolean
  /** It joins the turn that is running, and does not wait for it to end. */
  isSteer?: boolean
  /** It is added to the conversation, but the model is not asked to reply. */
  isSilent?: boolean
  model?: string
  /** claude has read it. */
  hasStarted?: boolean
  /** Called with its result, or with nothing if it was dropped. */
  onEnd?(result?: ResultMessage): void
}

export class Conversation {
  /** The caller's messages, in the order given. */
  readonly turns: Turn[] = []
  /** How many times claude has replaced the conversation with a summary. */
  compactions = 0
  /** The id of the last message that claude has read. */
  lastRead: string | undefined
  /** claude's commands and tools, as it listed them at its start. */
  initialization: ControlResponse = {}
  /** While this is set, more messages may come, so an idle process is kept and the reader keeps waiting. */
  expectsInput = false

  readonly #callerSignal: AbortSignal | undefined
  readonly #launcher: Launcher
  readonly #runner: ProcessRunner
  readonly #stream: MessageStream
  readonly #requests = new ControlRequests()
  readonly #closing = new AbortController()
  readonly #onAbort = (): void => void this.close(this.#callerSignal?.reason)
  readonly #idleWaiters: (() => void)[] = []
  /** The messages that claude has not been sent. */
  #queue: Turn[] = []
  #current: Turn | undefined
  /** For messages that name no model of their own. */
  #model: string | undefined
  #process: ClaudeProcess | undefined
  /** Resolves when that process has gone. */
  #running: Promise<void> | undefined
  #endTimer: NodeJS.Timeout | undefined
  #lastResult: ResultMessage | undefined
  /** Why the conversation was closed. It is thrown to the reader once the process has gone. */
  #failure: { error: unknown } | undefined

  constructor(options: QueryOptions, internal: InternalOptions = {}) {
    const cwd = existingDirectory(process.cwd(), options.cwd ?? '.')
    this.#callerSignal = options.abortController?.signal
    this.#model = options.model && claudeModel(options.model)
    this.#launcher = new Launcher(options, internal)
    this.#stream = new MessageStream(cwd, options, this.#onDecision)
    this.#runner = new ProcessRunner(internal.isHeadless ? 'prompt' : 'query', { ...options, cwd })
  }

  get changes(): Changes {
    return this.#stream.changes
  }

  get secrets(): Secrets {
    return this.#runner.secrets
  }

  get sessionId(): string {
    return this.#launcher.sessionId
  }

  /** Whether claude has saved anything that a new process could resume. */
  get isSaved(): boolean {
    return this.#launcher.isSaved
  }

  get isClosed(): boolean {
    return this.closed.aborted || this.#callerSignal?.aborted === true
  }

  get closed(): AbortSignal {
    return this.#closing.signal
  }

  get queueLength(): number {
    return this.#queue.length
  }

  get tasks(): BackgroundTask[] {
    return this.#process?.tasks ?? []
  }

  get #isOverBudget(): boolean {
    return this.#lastResult?.subtype === 'error_max_cost'
  }

  /** The next message for the caller. It is `done` when no process is running and no more input is expected. */
  next(): Promise<IteratorResult<LooperMessage, undefined>> {
    return this.#stream.outbox.next(() => !this.#running && (!this.expectsInput || this.isClosed))
  }

  /** Resolves once no turn is running or queued. */
  untilIdle(): Promise<void> {
    return new Promise((resolve) => {
      this.#idleWaiters.push(resolve)
      this.advance()
    })
  }

  /** Expects no more input, and waits for the process to save the conversation and exit. */
  async finish(): Promise<void> {
    this.expectsInput = false
    this.advance()
    await this.#running
  }

  /** Queues a message. */
  say(turn: Turn): void {
    if (this.isClosed) throw new Error('the query is closed')
    this.#queue.push(turn)
    this.advance()
  }

  dropQueue(): void {
    for (const turn of this.#queue.splice(0)) {
      if (turn.isSteer) this.#stream.emit({ type: 'user_steer_dropped', uuid: turn.id })
      turn.onEnd?.()
    }
  }

  /** Cancels the running turn. If claude is still starting, it cancels the turn that would have run first. */
  async interrupt(fields?: object): Promise<void> {
    if (this.isClosed || this.#process?.isReady) await this.control('interrupt', fields)
    else if (this.#failNextTurn('error_cancelled', 'the turn was cancelled')) this.advance()
  }

  /** A result of our own, for a turn that claude gave none. */
  failure(subtype: ResultMessage['subtype'], why: string): ResultMessage {
    return {
      ...{ type: 'result', subtype, is_error: true, result: why, session_id: this.sessionId },
      ...{ num_turns: 0, duration_ms: 0, total_cost_usd: 0, permission_denials: [] },
      usage: { total_tokens: 0, cached_tokens: 0, input_tokens: 0, output_tokens: 0 },
    }
  }

  /** Sends claude a control request. If no process is running, one is started for it. */
  control(subtype: string, fields?: object): Promise<ControlResponse> {
    return this.#request({ type: 'control', id: randomUUID(), request: { subtype, ...fields } })
  }

  async setModel(model: string): Promise<void> {
    await this.control('set_model', { model })
    this.#model = model
    if (this.#process) this.#process.model = model
  }

  /** Our own policy changes only after claude has accepted the new modes. */
  async setModes(change: Partial<Modes>): Promise<void> {
    const { permissionMode, agentMode } = { ...this.#launcher.chat, ...change }
    await this.#request({ type: 'setMode', id: randomUUID(), permissionMode, agentMode })
    this.#updatePolicy(change)
  }

  /** Resolves once the process and all that it started have gone. If an error is given, the reader is thrown it. */
  async close(error?: unknown): Promise<void> {
    if (!this.closed.aborted) {
      this.#failure = error === undefined ? undefined : { error }
      this.#closing.abort()
      this.dropQueue()
      this.#requests.rejectAll(error ?? new Error('the query is closed'))
      this.advance()
    }
    await this.#running
  }

  /** Starts a process, gives it work or ends it, as the state now calls for. It is safe to call at any time. */
  advance(): void {
    clearTimeout(this.#endTimer)
    const process = this.#process
    if (!process?.isBusy && this.#queue.length === 0) for (const resolve of this.#idleWaiters.splice(0)) resolve()
    if (!process) {
      if (!this.isClosed && this.#queue.length + this.#requests.pending > 0) this.#running = this.#runProcess()
      if (this.#failure) this.#stream.outbox.put(this.#failure)
      this.#failure = undefined
      this.#stream.outbox.wake()
    } else if (process.isReady && !process.isEnding && !this.isClosed) this.#giveWork(process)
    // Many queries may share one AbortController. An idle query stops listening to it, so that it can be collected.
    const isActive = !this.closed.aborted && (this.#process !== undefined || this.expectsInput)
    this.#callerSignal?.[isActive ? 'addEventListener' : 'removeEventListener']('abort', this.#onAbort)
  }

  #giveWork(process: ClaudeProcess): void {
    for (const request of this.#requests.takeUnsent()) process.send?.(request)
    if (this.#isOverBudget) this.dropQueue()
    if (process.isBusy) {
      const steers = this.#queue.filter((turn) => turn.isSteer)
      this.#queue = this.#queue.filter((turn) => !turn.isSteer)
      for (const steer of steers) this.#send(process, steer)
      return
    }
    // A pending request may change the model or the mode, so the next turn waits for it.
    if (this.#requests.pending > 0) return
    const [turn] = this.#queue
    const model = turn?.model ?? this.#model
    if (process.needsRestart) process.end()
    else if (turn && model !== process.model) {
      process.model = model
      this.control('set_model', { model }).catch((error: unknown) => this.close(error))
    } else if (turn) {
      this.#current = this.#queue.shift()
      process.isBusy = true
      this.#send(process, turn)
      this.#giveWork(process)
    } else if (this.#isOverBudget || (!this.expectsInput && process.tasks.length === 0)) {
      // Even a delay of 0 lets a caller that awaits one call after another make its next one on the same process.
      this.#endTimer = setTimeout(() => process.end(), process.hasHadTasks ? TASK_GRACE_MS : 0)
    }
  }

  #send(process: ClaudeProcess, { id, text, isAuthored, isSilent }: Turn): void {
    this.#runner.journalPrompt(text)
    process.send?.({ type: 'say', id, text, isAuthored, isSilent })
  }

  #request(request: ControlRequest): Promise<ControlResponse> {
    if (this.isClosed) return Promise.reject(new Error('the query is closed'))
    const response = this.#requests.add(request)
    this.advance()
    return response
  }

  /** Fails the first queued turn without sending it to claude. Returns false if there is none. */
  #failNextTurn(subtype: ResultMessage['subtype'], why: string): boolean {
    const turn = this.#queue[0]?.isSteer ? undefined : this.#queue.shift()
    if (!turn) return false
    this.#lastResult = this.failure(subtype, why)
    this.#stream.outbox.put(this.#lastResult)
    turn.onEnd?.(this.#lastResult)
    return true
  }

  /** Changes the permissions of this process and of later ones. `grant` is a tool that needs no more approval. */
  #updatePolicy(change: Partial<Modes>, grant?: string): void {
    const { permissionMode, agentMode, granted } = Object.assign(this.#launcher.chat, change)
    if (grant) granted.push(grant)
    this.#process?.send?.({ type: 'updatePolicy', permissionMode, agentMode, grant })
  }

  async #runProcess(): Promise<void> {
    const process = new ClaudeProcess(this.#model)
    this.#process = process
    const steering: Steering = {
      ...this.#launcher.next(),
      connect: (send) => Object.assign(process, { send }),
      receive: (message) =>
        message.type === 'note'
          ? this.#onNote(process, message as ChatNote)
          : this.#onMessage(message as LooperMessage),
    }
    const poll = setInterval(() => process.send?.({ type: 'poll' }), POLL_MS)
    const run = { steering, model: this.#model, sessionId: this.sessionId, signal: this.closed }
    const error = await this.#runner.run({ ...run, lastResult: () => this.#lastResult }).then(
      (log) => {
        // If earlier turns spent the budget, claude is never started. That fails the next turn, and throws nothing.
        const isRefused = log.limitReached && !process.send && this.#failNextTurn('error_max_cost', log.error ?? '')
        return process.isEnding || isRefused ? undefined : earlyExit(log)
      },
      (error: unknown) => error,
    )
    clearInterval(poll)
    this.#stream.processEnded()
    this.#current?.onEnd?.()
    ;[this.#process, this.#running, this.#current] = [undefined, undefined, undefined]
    if (error !== undefined || this.#isOverBudget) void this.close(error)
    this.advance()
  }

  #onNote(process: ClaudeProcess, note: ChatNote): void {
    if (note.subtype === 'initialized') this.initialization = { ...note.answer, tools: note.tools }
    else if (note.subtype === 'withdrawn') this.#stream.approvals.withdraw(note.id)
    else if (note.subtype === 'writing') this.changes.begin(note.id, String(note.path))
    else if (note.subtype === 'answered') this.#requests.settle(note)
    else if (note.subtype === 'started') this.#onTurnStarted(note.id)
    else process.update(note)
    // Wait for the rest of this chunk of output to be handled, and for the caller of a settled request to go on.
    setImmediate(() => this.advance())
  }

  #onTurnStarted(id: string): void {
    this.#launcher.isSaved = true
    this.lastRead = id
    const index = this.turns.findLastIndex((turn) => turn.id === id)
    const turn = this.turns[index]
    // Our own messages, such as `/compact`, are not among the caller's.
    if (!turn) return
    turn.hasStarted = true
    this.#stream.turnIndex = index
  }

  #onMessage(message: LooperMessage): void {
    if (message.type === 'result' && message.is_error) message.result = this.secrets.mask(message.result)
    this.#stream.push(message)
    // claude chooses the id under `--continue`, and changes it after `/clear`.
    if ('session_id' in message) this.#launcher.sessionId = message.session_id
    if (message.type === 'system' && message.subtype === 'compact_boundary') this.compactions++
    if (message.type !== 'result') return
    this.#lastResult = message
    this.#current?.onEnd?.(message)
    this.#current = undefined
  }

  readonly #onDecision: OnDecision = ({ type, tool_name, request_id }, { denial, isForSession, answers }) => {
    if (denial === undefined && type === 'plan_approval_request') this.#updatePolicy({ agentMode: 'agent' })
    if (isForSession) this.#updatePolicy({}, tool_name === 'Shell' ? 'Bash' : tool_name)
    this.#process?.send?.({ type: 'answer', id: request_id, denial, answers })
  }
}

/** The error for a process that exited before we told it to. */
function earlyExit({ error = 'claude stopped', limitReached }: RunLog): Error {
  return Object.assign(new Error(error), { limitReached })
}
