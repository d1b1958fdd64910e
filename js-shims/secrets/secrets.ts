// The secrets that a run knows of. All that people are shown or sent is masked here. `src/secret/` says what one is.

import { withEngine } from '../engine/engine.js'
import { SHORTEST_SECRET } from '../generated/constants.js'
import { Search } from './search.js'
import { findShapes, type Span } from './shapes.js'
import { mapTexts } from './texts.js'

export const MASK = '[secret]'

/** A longer value is data, whatever its name. */
const LONGEST_SECRET = 1 << 16
const DEEPEST = 16
const MOST_NAMES = 10_000

/** Fields of our own events and logs that programs go by. A password such as `postgres` may equal a step's name. */
const IDENTIFIERS = new Set(
  'type subtype id path name loop step failedStep session session_id status kind key plugin'.split(' '),
)

const names = new Map<string, boolean>()

function mayNameSecret(name: string): boolean {
  let may = names.get(name)
  if (may === undefined) {
    may = withEngine((engine) => engine.mayNameSecret(name))
    if (names.size >= MOST_NAMES) names.clear()
    names.set(name, may)
  }
  return may
}

export class Secrets {
  #search: Search | undefined
  /** Those that a caller declared, and that are too short for the search. */
  readonly #short = new Set<string>()
  /** The lists and maps that it has learnt from, as a large one may be passed to every item. */
  readonly #seen = new WeakSet<object>()
  /** Read at the first search, which many runs never need. */
  #environment: object | undefined

  /** A page and a Temporal workflow have no environment. */
  constructor(environment: object | undefined = globalThis.process?.env) {
    this.#environment = environment
  }

  /** It grows whenever another secret becomes known. */
  get count(): number {
    const environment = this.#environment
    this.#environment = undefined
    if (environment) this.learnAll(environment)
    return (this.#search?.size ?? 0) + this.#short.size
  }

  /** The length of the longest known secret, in any of its forms. */
  get longest(): number {
    return (this.count > 0 && this.#search?.longest) || 0
  }

  /** Takes a value for a secret, in each form that it may be printed in: quoted for a shell, YAML, a URL or JSON. */
  add(secret: string): void {
    if (secret.length < SHORTEST_SECRET && secret) this.#short.add(secret)
    if (secret === MASK || this.#search?.has(secret)) return
    this.#search ??= new Search()
    const forms = [secret, secret.replaceAll("'", "'\\''"), secret.replaceAll("'", "''"), ...urlForms(secret)]
    if (secret.includes('\n')) forms.push(...secret.split('\n').map((line) => line.trim()))
    for (const form of new Set(forms)) {
      if (form.length < SHORTEST_SECRET) continue
      for (const text of [form, escaped(form), escaped(escaped(form))]) this.#search.add(text)
    }
  }

  /** Adds the secrets in a var, a variable or a header, and in the lists and maps inside it. */
  learn(name: string, value: unknown, depth = 0): void {
    if (typeof value === 'string' || (typeof value === 'number' && value >= 10 ** (SHORTEST_SECRET - 1))) {
      this.#learnByName(name, String(value), false)
      this.learnText(String(value))
    } else if (isData(value) && depth < DEEPEST && !this.#seen.has(value)) {
      const keys = Object.keys(value)
      // A short list may come again under another name.
      if (!Array.isArray(value) || keys.length > DEEPEST) this.#seen.add(value)
      for (const key of keys) {
        this.learn(Array.isArray(value) ? name : key, Object.getOwnPropertyDescriptor(value, key)?.value, depth + 1)
      }
    }
  }

  learnAll(values: object | null | undefined): this {
    for (const [name, value] of Object.entries(values ?? {})) this.learn(name, value)
    return this
  }

  /** A step's name also says what it does, so the output of `get-token` may be a secret and that of `check-token` not. */
  learnOutput(name: string, value: unknown): void {
    if (typeof value === 'string') this.#learnByName(name, value, true)
  }

  /** What has a secret's shape at the end of a text, such as a URL's password, is one also where it stands alone. */
  learnText(text: string): void {
    if (text.length < SHORTEST_SECRET) return
    const end = text.slice(-LONGEST_SECRET)
    for (const span of findShapes(end)) {
      const found = end.slice(...span)
      // The password in `postgres://postgres:postgres@db` must not hide the word.
      if (found.length >= SHORTEST_SECRET && !/^[a-z]{0,12}$/.test(found)) this.add(found)
    }
  }

  mask(text: string, mask = MASK): string {
    return replaceSpans(text, findShapes(text).concat(this.#findKnown(text)), mask)
  }

  /** Leaves what only has the shape of a secret. */
  maskKnown(text: string): string {
    return replaceSpans(text, this.#findKnown(text), MASK)
  }

  /** A copy with every text in it masked, or the value itself if it holds no secret. */
  maskValue<T>(value: T): T {
    return mapTexts(value, (text, name) => {
      if (name !== undefined) this.learnOutput(name, text)
      return this.mask(text)
    })
  }

  /** The same for an event or a record of ours, whose identifiers and figures stay as they are. */
  maskFields<T extends object>(record: T): T {
    let masked = record
    for (const field in record) {
      const value = record[field]
      if (!value || typeof value === 'number' || IDENTIFIERS.has(field)) continue
      const changed = this.maskValue(value)
      if (changed !== value) masked = { ...masked, [field]: changed }
    }
    return masked
  }

  /** The known secrets, and pieces of them, that the texts in some JSON hold. */
  foundInJson(json: string): string[] {
    const spans = (this.count > 0 && this.#search?.find(json)) || []
    return spans.length === 0 ? [] : [...new Set(spans.map((span) => unescaped(json.slice(...span))))]
  }

  #learnByName(name: string, text: string, mustLookReal: boolean): void {
    if (text.length < SHORTEST_SECRET || text.length > LONGEST_SECRET || !mayNameSecret(name)) return
    const secret = withEngine((engine) => engine.secretByName(name, text, mustLookReal))
    if (secret !== undefined) this.add(secret)
  }

  #findKnown(text: string): Span[] {
    const spans = (this.count > 0 && this.#search?.find(text)) || []
    for (const secret of this.#short) {
      for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + 1))
        spans.push([at, at + secret.length])
    }
    return spans
  }
}

/** For what belongs to no run. It knows the environment and the shapes. */
export function maskAnywhere<T>(value: T): T {
  return new Secrets().maskValue(value)
}

/** The spans may overlap. */
function replaceSpans(text: string, spans: Span[], mask: string): string {
  let [masked, at] = ['', 0]
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    if (start >= at) masked += text.slice(at, start) + mask
    at = Math.max(at, end)
  }
  return at === 0 ? text : masked + text.slice(at)
}

function isData(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false
  return Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value))
}

function escaped(text: string): string {
  return JSON.stringify(text).slice(1, -1)
}

/** A piece may end in half an escape. */
function unescaped(text: string): string {
  try {
    return JSON.parse(`"${text}"`)
  } catch {
    return text
  }
}

/** Either conversion throws for text that it has no form for. */
function urlForms(text: string): string[] {
  return [encodeURIComponent, decodeURIComponent].flatMap((convert) => {
    try {
      return convert(text)
    } catch {
      return []
    }
  })
}
