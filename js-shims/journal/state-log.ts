// What steps do to the state, as the members of records, and back again.

import type { State } from '../engine/state.js'
import { applyPatch, decode, encode, isPatch, type Patch, shorten } from './codec.js'
import type { EditRecord, Numbered, StepRecord } from './records.js'

type Stateful = Numbered<Pick<StepRecord, 'writes' | 'changed'> & Pick<EditRecord, 'deletes'>>

/** The keys that a step has set, and those that it has read and so may have changed in place. */
export interface Touched {
  readonly set: Set<string>
  readonly read: Set<string>
}

export class StateLog {
  readonly #past: Map<number, Stateful>
  /** The text that was last rebuilt for each key. A replay goes in order, so the next patch is most often on this. */
  readonly #rebuilt = new Map<string, { seq: number; text: string }>()

  readonly #onPatch: ((json: string) => void) | undefined

  /** `onPatch` is given the whole of each value that is saved only in part. */
  constructor(past: Iterable<Stateful>, onPatch?: (json: string) => void) {
    this.#onPatch = onPatch
    this.#past = new Map()
    for (const record of past) this.#past.set(record.seq, record)
  }

  /**
   * The members `writes` and `changed` for record `seq`, as JSON that starts with a comma. A value that cannot be
   * saved throws if `strict`, and is otherwise left out.
   */
  capture(state: State, touched: Touched, seq: number, strict: boolean): string {
    const [writes, changed]: [string[], string[]] = [[], []]
    const saved: [State, string, string][] = []
    for (const key of touched.read.size > 0 ? new Set([...touched.set, ...touched.read]) : touched.set) {
      const owner = state.owner(key)
      const value = owner?.get(key)
      const [isSet, isObject] = [touched.set.has(key), typeof value === 'object' && value !== null]
      if (!owner || !(isSet || isObject)) continue
      try {
        const text = encode(`the value of "${key}"`, value)
        const before = owner.saved.get(key)
        if (!isSet && before?.text === text) continue
        const json = before ? shorten(text, before.text, before.seq) : text
        if (json !== text) this.#onPatch?.(text)
        const member = `${JSON.stringify(key)}:${json}`
        ;(isSet || owner.isolated ? writes : changed).push(member)
        if (isObject || before) saved.push([owner, key, text])
      } catch (error) {
        if (strict) throw error
      }
    }
    for (const [owner, key, text] of saved) owner.saved.set(key, { seq, text })
    const member = (name: string, members: string[]): string => (members.length ? `,"${name}":{${members}}` : '')
    return member('writes', writes) + member('changed', changed)
  }

  /** Makes a record's writes again, and gives their keys. */
  restore(
    state: State,
    seq: number,
    parts: readonly ('writes' | 'changed')[] = ['writes', 'changed'],
    except?: Set<string>,
  ): string[] {
    const record = this.#past.get(seq)
    for (const key of record?.deletes ?? []) state.delete(key)
    return parts.flatMap((part) =>
      Object.entries(record?.[part] ?? {})
        .filter(([key]) => !except?.has(key))
        .map(([key, json]) => {
          const text = typeof json === 'object' ? this.#text(seq, key) : undefined
          const value = text === undefined ? json : decode(text)
          const owner = (part === 'changed' && state.owner(key)) || state
          if (part === 'changed') owner.replace(key, value)
          else owner.set(key, value)
          if (text !== undefined) owner.saved.set(key, { seq, text })
          return key
        }),
    )
  }

  #text(seq: number, key: string): string {
    const patches: Patch[] = []
    let known = this.#rebuilt.get(key)
    for (let at = seq; known?.seq !== at; ) {
      const record = this.#past.get(at)
      const members = [record?.writes, record?.changed].find((part) => part && Object.hasOwn(part, key))
      const json = members?.[key]
      if (!members || (isPatch(json) && json.base >= at)) throw new Error(`the journal has lost the value of "${key}"`)
      if (isPatch(json)) {
        patches.push(json)
        at = json.base
      } else known = { seq: at, text: JSON.stringify(json) }
    }
    const text = patches.reduceRight(applyPatch, known.text)
    this.#rebuilt.set(key, { seq, text })
    return text
  }
}
