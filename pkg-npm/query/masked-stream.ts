// Masks secrets in the messages that `-p` prints. A secret may be split between two chunks of text, so we hold text
// back until its line is complete.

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
  /** The unfinished line of each stream of chunks, keyed by the event's type and its tool call. */
  readonly #held = new Map<string, Held>()

  constructor(secrets: Secrets) {
    this.#secrets = secrets
  }

  /** Takes the next message, and gives those that can be printed now. */
  push(message: LooperMessage): LooperMessage[] {
    if (message.type !== 'event') return [this.#secrets.maskFields(message)]
    const { event } = message
    const [field, id] = [CHUNKS[event.type], callOf(event)]
    // Release what this event shows to be complete. The model's text is complete when another block begins. A tool
    // call's chunks are complete when an event of another type comes for that call.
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

  /** Gives what has been held back. Call it after the last message. */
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

/** How much of the text can be masked now: up to its last newline, unless that is inside a private key. */
function settledLength(text: string, newline: string): number {
  const lastKey = text.lastIndexOf(KEY_BEGINS)
  const isInKey =
    lastKey >= 0 && text.length - lastKey < LONGEST_KEY && !/-----END [A-Z ]*$/.test(text.slice(0, lastKey))
  const at = text.lastIndexOf(newline)
  // In JSON, `\\n` is a backslash and a letter.
  return isInKey || (newline !== '\n' && text[at - 1] === '\\') ? 0 : at + newline.length
}
