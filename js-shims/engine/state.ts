// What steps store. Every write is stamped, so that the engine can tell which of a write and a var is the newer.

/** The stamp of a value that was there before any write. Only a run's own vars, at 0, are older. */
const INITIAL = 1
export const ABSENT = -1

let clock = INITIAL

export function latestStamp(): number {
  return clock
}

/** A value as record `seq` of a journal has it: its JSON, or the value itself if that is text. */
export interface SavedText {
  seq: number
  text: string
  isJson: boolean
}

export class State {
  readonly #values: Map<string, unknown>
  readonly #stamps = new Map<string, number>()
  /** Read through, so that isolating an item costs nothing however large the state is. */
  readonly #parent: State | undefined

  /** Objects and long texts as a journal last saved them, to tell how one has changed. */
  readonly saved = new Map<string, SavedText>()

  constructor(values = new Map<string, unknown>(), parent?: State) {
    this.#values = values
    this.#parent = parent
  }

  /** The state that holds a key: this one, or one that it reads through to. */
  owner(key: string): State | undefined {
    return this.#values.has(key) ? this : this.#parent?.owner(key)
  }

  /** How a key was last saved, here or in a state that this one reads through to. */
  lastSaved(key: string): SavedText | undefined {
    return this.saved.get(key) ?? this.#parent?.lastSaved(key)
  }

  has(key: string): boolean {
    return this.owner(key) !== undefined
  }

  get(key: string): unknown {
    return this.#values.has(key) ? this.#values.get(key) : this.#parent?.get(key)
  }

  set(key: string, value: unknown): void {
    this.#values.set(key, value)
    this.#stamps.set(key, ++clock)
  }

  /** Puts back a value that changed in place, which is not a write. */
  replace(key: string, value: unknown): void {
    this.#values.set(key, value)
  }

  delete(key: string): void {
    this.#values.delete(key)
  }

  get root(): State {
    return this.#parent?.root ?? this
  }

  get isolated(): boolean {
    return this.#parent !== undefined
  }

  /** When the key was last set. A null counts as no value. */
  stamp(key: string): number {
    const owner = this.owner(key)
    return !owner || owner.#values.get(key) == null ? ABSENT : (owner.#stamps.get(key) ?? INITIAL)
  }

  entries(): [string, unknown][] {
    return [...(this.#parent?.entries() ?? []), ...this.#values]
  }

  /** A state that later writes to this one do not reach. */
  copy(): State {
    const copy = new State(new Map(this.entries()))
    for (const key of copy.#values.keys()) copy.#stamps.set(key, this.stamp(key))
    return copy
  }
}
