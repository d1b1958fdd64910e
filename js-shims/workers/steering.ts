// How `-p` and `query()` talk to a running claude process. `src/worker/claude/chat/` takes the commands and sends the
// notes.

import type { ChatOptions, LaunchContext } from '../generated/engine.js'

export type Modes = Pick<ChatOptions, 'permissionMode' | 'agentMode'>

export type ChatCommand =
  /** Sends a message. If claude is busy, it joins the running turn. A silent one gets no reply. */
  | { type: 'say'; id: string; text: string; isAuthored: boolean; isSilent?: boolean }
  /** Passes a control request on to claude. An `answered` note follows. */
  | { type: 'control'; id: string; request: { subtype: string; [field: string]: unknown } }
  /** Asks claude to change its mode. An `answered` note follows. */
  | ({ type: 'setMode'; id: string } & Modes)
  /** Changes our own policy. `grant` is a tool that needs no approval from now on. */
  | ({ type: 'updatePolicy'; grant?: string } & Modes)
  /** Answers a request for approval. With no `denial`, the call is allowed. */
  | { type: 'answer'; id: string; denial?: string; answers?: Record<string, string> }
  /** Asks what running commands have printed. */
  | { type: 'poll' }
  /** Has claude save the conversation and exit. */
  | { type: 'end' }

export interface BackgroundTask {
  task_id: string
  task_type: string
  description: string
  /** claude's own housekeeping, which a query does not wait for. */
  ambient?: boolean
}

/** What the engine tells the code that runs the conversation. The caller never sees these. */
export type ChatNote = { type: 'note' } & (
  | { subtype: 'initialized'; answer: Record<string, unknown>; tools: string[] }
  /** claude can take messages. */
  | { subtype: 'ready' }
  /**
   * `/clear` has reset claude's count of its cost, or an answer went past the budget. Only a new process can be held to
   * it now.
   */
  | { subtype: 'restart' }
  | { subtype: 'busy'; isBusy: boolean }
  /** claude has read the message with this id. */
  | { subtype: 'started'; id: string }
  /** claude no longer needs an answer to this request for approval. */
  | { subtype: 'withdrawn'; id: string }
  | { subtype: 'answered'; id: string; answer?: Record<string, unknown>; error?: string }
  | { subtype: 'tasks'; tasks: BackgroundTask[] }
  /** A tool call may be about to change this file. */
  | { subtype: 'writing'; id: string; path?: string }
)

/** What `-p` and `query()` add to an ordinary claude job. */
export interface Steering {
  readonly context: Pick<LaunchContext, 'chat' | 'conversationId'>
  /** The path of claude, if it is not the one on PATH. */
  readonly program: string | undefined
  readonly args: string[]
  readonly env: Record<string, string>
  readonly onStderr: ((text: string) => void) | undefined
  /** Called with a function that sends commands once the process has started, and with nothing once it has gone. */
  connect(send: ((command: ChatCommand) => void) | undefined): void
  /** Called with each note, and with each message for the caller. */
  receive(message: { type: string }): void
}
