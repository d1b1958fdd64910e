// What steps do to the state, as the members of records, and back again.

import type { State } from '../engine/state.js'
import type { EditRecord } from '../generated/engine.js'
import { decode, encode } from './codec.js'
import { applyPatch, isPatch, makePatch, type Patch, type SavedText, SHORTEST_TEXT } from './patch.js'
import type { Numbered, Records } from './records.js'

/** A step or an edit. */
type Stateful = Numbered<Omit<EditRecord, 'after'>>

/** The keys that a step has set, and those that it has read and so may have changed in place. */
export interface Touched {
  readonly set: Set<string>
  readonly read: Set<string>
}

export class StateLog {
  readonly #past: Records
  /** The value that was last rebuilt from patches for each key. A replay goes in order, so the next patch is on this. */
  readonly #rebuilt = new Map<string, SavedText>()
  readonly #onPatch: ((key: string, value: SavedText, patch: Patch) => void) | undefined

  /** `onPatch` is told of each value that is saved only in part. */
  constructor(past: Records, onPatch?: (key: string, value: SavedText, patch: Patch) => void) {
    this.#past = past
    this.#onPatch = onPatch
  }

  /**
   * The members `writes` and `changed` for record `seq`, as JSON that starts with a comma. A value that cannot be
   * saved throws if `strict`, and is otherwise left out.
   */
  capture(state: State, touched: Touched, seq: number, strict: boolean): string {
    const [writes, changed]: [string[], string[]] = [[], []]
    const saved: [State, string, SavedText][] = []
    for (const key of touched.read.size > 0 ? new Set([...touched.set, ...touched.read]) : touched.set) {
      const owner = state.owner(key)
      const value = owner?.get(key)
      const [isSet, isObject] = [touched.set.has(key), typeof value === 'object' && value !== null]
      if (!owner || !(isSet || isObject)) continue
      try {
        const isJson = typeof value !== 'string'
        const now = { seq, isJson, text: isJson ? encode(`the value of "${key}"`, value) : value }
        const [own, before] = [owner.saved.get(key), owner.lastSaved(key)]
        if (!isSet && own?.isJson && own.text === now.text) continue
        const patch = before && makePatch(now, before)
        if (patch) this.#onPatch?.(key, now, patch)
        const json = isJson && !patch ? now.text : JSON.stringify(patch ?? value)
        ;(isSet || owner.isolated ? writes : changed).push(`${JSON.stringify(String(key))}:${json}`)
        if (isObject || own || now.text.length >= SHORTEST_TEXT) saved.push([owner, key, now])
      } catch (error) {
        if (strict) throw error
      }
    }
    for (const [owner, key, now] of saved) owner.saved.set(key, now)
    const member = (name: string, members: string[]): string => (members.length ? `,"${name}":{${members}}` : '')
    return member('writes', writes) + member('changed', changed)
  }

  /** Makes a record's writes again, and gives their keys. */
  restore(state: State, seq: number, parts: readonly ('writes' | 'changed')[], except?: Set<string>): string[] {
    const record = this.#past.get(seq) as Stateful | undefined
    for (const key of record?.deletes ?? []) state.delete(key)
    const keys: string[] = []
    for (const part of parts) {
      for (const [key, json] of Object.entries(record?.[part] ?? {})) {
        if (except?.has(key)) continue
        const isTracked = typeof json === 'string' ? json.length >= SHORTEST_TEXT : typeof json === 'object'
        const saved = isTracked ? this.#rebuild(seq, key, json) : undefined
        const value = saved ? valueIn(saved) : json
        const owner = (part === 'changed' && state.owner(key)) || state
        if (part === 'changed') owner.replace(key, value)
        else owner.set(key, value)
        if (saved) owner.saved.set(key, saved)
        keys.push(key)
      }
    }
    return keys
  }

  /** What a record wrote under a key, if anything. */
  value(record: Stateful, key: string): unknown {
    const json = jsonIn(record, key)
    return json === undefined ? undefined : valueIn(this.#rebuild(record.seq, key, json))
  }

  /** Follows patches back to a value that is whole or at hand, and applies them. */
  #rebuild(seq: number, key: string, json: unknown): SavedText {
    const patches: [Patch, number][] = []
    let value = this.#rebuilt.get(key)
    for (let at = seq; value?.seq !== at; ) {
      const member = at === seq ? json : jsonIn(this.#past.get(at) as Stateful | undefined, key)
      if (member === undefined || (isPatch(member) && !(member.base < at)))
        throw new Error(`the journal has lost the value of "${key}"`)
      if (isPatch(member)) {
        patches.push([member, at])
        at = member.base
      } else {
        const isJson = typeof member !== 'string'
        value = { seq: at, isJson, text: isJson ? JSON.stringify(member) : (member as string) }
      }
    }
    for (const [patch, at] of patches.reverse()) value = applyPatch(value, patch, at)
    if (patches.length > 0) this.#rebuilt.set(key, value)
    return value
  }
}

function jsonIn(record: Stateful | undefined, key: string): unknown {
  return [record?.writes, record?.changed].find((part) => part && Object.hasOwn(part, key))?.[key]
}

function valueIn({ text, isJson }: SavedText): unknown {
  return isJson ? decode(text) : text
}
