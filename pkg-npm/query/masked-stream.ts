// A conversation's messages, as `-p` prints them. A secret may be split between two chunks, so only whole lines go out.

import type { Secrets } from '../../js-shims/secrets/secrets.js'
import type { AgentEvent, LooperMessage } from './messages.js'

/** The events that are pieces of a longer text, and the field that has the piece. */
const CHUNKS: Partial<Record<AgentEvent['type'], string>> = {
  text: 'content',
  reasoning: 'content',
  tool_input_delta: 'partial_json',
  bash_output: 'chunk',
}

const KEY_BEGINS = 'PRIVATE KEY-----'
/** The lines of a private key are held back together, for at most this many characters. */
const LONGEST_KEY = 16_000

interface Held {
  event: AgentEvent
  field: string
  text: string
}

export class MaskedStream {
  readonly #secrets: Secrets
  /** By the event's type and its tool call. */
  readonly #held = new Map<string, Held>()

  constructor(secrets: Secrets) {
    this.#secrets = secrets
  }

  /** What can be printed now that this message has come. */
  push(message: LooperMessage): LooperMessage[] {
    if (message.type !== 'event') return [this.#secrets.maskFields(message)]
    const { event } = message
    const [field, id] = [CHUNKS[event.type], callOf(event)]
    // The model's text ends where another block begins, and a call's chunks at the call's next event.
    const beginsBlock = event.type === 'tool_use' || (field !== undefined && event.type !== 'bash_output')
    const ended = this.flush(
      (other) => other.type !== event.type && (callOf(other) ? callOf(other) === id : beginsBlock),
    )
    if (!field) return [...ended, { type: 'event', event: this.#secrets.maskFields(event) }]

    const [key, chunk] = [`${event.type} ${id}`, String(Reflect.get(event, field))]
    const text = (this.#held.get(key)?.text ?? '') + chunk
    const newline = event.type === 'tool_input_delta' ? '\\n' : '\n'
    const length = chunk.includes(newline) ? settledLength(text, newline) : 0
    this.#held.set(key, { event, field, text: text.slice(length) })
    return [...ended, ...this.#masked({ event, field, text: text.slice(0, length) })]
  }

  /** What has been held back. Call it at the end. */
  flush(hasEnded: (event: AgentEvent) => boolean = () => true): LooperMessage[] {
    return [...this.#held].flatMap(([key, held]) =>
      hasEnded(held.event) && this.#held.delete(key) ? this.#masked(held) : [],
    )
  }

  #masked({ event, field, text }: Held): LooperMessage[] {
    return text ? [{ type: 'event', event: { ...event, [field]: this.#secrets.mask(text) } }] : []
  }
}

function callOf(event: AgentEvent): string | undefined {
  return 'id' in event ? event.id : undefined
}

function settledLength(text: string, newline: string): number {
  const lastKey = text.lastIndexOf(KEY_BEGINS)
  const isInKey =
    lastKey >= 0 && text.length - lastKey < LONGEST_KEY && !/-----END [A-Z ]*$/.test(text.slice(0, lastKey))
  const at = text.lastIndexOf(newline)
  // In JSON, `\\n` is a backslash and a letter.
  return isInKey || (newline !== '\n' && text[at - 1] === '\\') ? 0 : at + newline.length
}
