// What a step asks, and what a mock may answer.

/** Something that a step asked of the world. */
export interface Call {
  path: string
  /** A worker's name, or an action's. */
  action: string
  /** The prompt, command or message, with its refs resolved. */
  text: string
}

export interface Answer {
  output?: unknown
  /** The step fails with this. A `verify` is rejected, and a command exits with 1 and has it on stderr. */
  error?: string
  exitCode?: number
  stderr?: string
  /** For a worker's `error`: it gave the verdict `failed` (the default), crashed, or reached a limit. */
  ending?: 'rejected' | 'failed' | 'limit'
}

/** By a step's name or path: its output, an `Answer`, or `{ sequence: [...] }` of those, whose last one repeats. */
export type Mocks = Record<string, unknown>

/** A call and what it was told. */
export interface Exchange {
  call: Call
  answer: Answer
}
