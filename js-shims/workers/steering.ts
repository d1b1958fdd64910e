// Between the claude driver and a caller that steers its conversation. `src/worker/claude/chat/` is the other side.

import type { ChatOptions, LaunchContext } from '../generated/engine.js'

export type Modes = Pick<ChatOptions, 'permissionMode' | 'agentMode'>

export type ChatCommand =
  /** While claude is busy, this steers the turn. A note gets no reply. */
  | { type: 'say'; id: string; text: string; isAuthored: boolean; isNote?: boolean }
  | { type: 'control'; id: string; request: { subtype: string; [field: string]: unknown } }
  | ({ type: 'setMode'; id: string } & Modes)
  /** `grant` allows a tool from now on. */
  | ({ type: 'adopt'; grant?: string } & Modes)
  | { type: 'answer'; id: string; denial?: string; answers?: Record<string, string> }
  /** Asks what running commands have printed. */
  | { type: 'poll' }
  | { type: 'end' }

export interface BackgroundTask {
  task_id: string
  task_type: string
  description: string
  /** Housekeeping, which is not waited for. */
  ambient?: boolean
}

export type ChatNote = { type: 'note' } & (
  | { subtype: 'initialized'; answer: Record<string, unknown>; tools: string[] }
  | { subtype: 'ready' }
  /** claude has forgotten what it spent, or has answered past the budget. Only a new process can keep that now. */
  | { subtype: 'cleared' }
  | { subtype: 'busy'; isBusy: boolean }
  | { subtype: 'started' | 'withdrawn'; id: string }
  | { subtype: 'answered'; id: string; answer?: Record<string, unknown>; error?: string }
  | { subtype: 'tasks'; tasks: BackgroundTask[] }
  | { subtype: 'writing'; id: string; path?: string }
)

export interface Steering {
  readonly context: Pick<LaunchContext, 'chat' | 'conversationId'>
  readonly program: string | undefined
  readonly args: string[]
  readonly env: Record<string, string>
  readonly onStderr: ((text: string) => void) | undefined
  /** Called with a way to tell the session, and with none once the process has gone. */
  connect(tell: ((command: ChatCommand) => void) | undefined): void
  /** A note, or a message for the caller. */
  hear(message: { type: string }): void
}
