// Finding known texts in a long one, in a time that does not grow with how many are known.

import { SHORTEST_SECRET as EDGE } from '../generated/constants.js'
import type { Span } from './shapes.js'

/** Any `EDGE` characters in a row hold a whole group of four that starts at a multiple of this. */
const STRIDE = EDGE - 3
const TABLE_BITS = 14
/** How many texts that begin or end alike are tried for a piece. All are tried for a whole match. */
const MOST_ALIKE = 16
/** A piece this long is not there by chance, even if it has no digit. */
const TELLING = 12
/** Beside the `…` of an excerpt, a piece shorter than `EDGE` is found too, down to this length. */
const SHORTEST_PIECE = 3

interface Alike {
  lengths: Set<number>
  texts: string[]
}

export class Search {
  readonly #texts = new Set<string>()
  /** By their first, and their last, `EDGE` characters. */
  readonly #heads = new Map<string, Alike>()
  readonly #tails = new Map<string, Alike>()
  /** For the hash of four characters, a bit for each offset at which a head or a tail has them. */
  readonly #offsets = new Uint8Array(1 << TABLE_BITS)
  /** Each short start with `…` after it, and each short end with `…` before it. */
  readonly #stubs = new Set<string>()

  /** The length of the longest text. */
  longest = 0

  get size(): number {
    return this.#texts.size
  }

  has(text: string): boolean {
    return this.#texts.has(text)
  }

  add(text: string): void {
    if (text.length < EDGE || this.#texts.has(text)) return
    this.#texts.add(text)
    this.longest = Math.max(this.longest, text.length)
    this.#index(this.#heads, text.slice(0, EDGE), text)
    this.#index(this.#tails, text.slice(-EDGE), text)
    for (let length = SHORTEST_PIECE; length < EDGE; length++) {
      this.#stubs.add(`${text.slice(0, length)}…`).add(`…${text.slice(-length)}`)
    }
  }

  /** Where a known text stands whole, or its start or its end where the rest was cut off. The spans may overlap. */
  find(text: string): Span[] {
    const [spans, table] = [[] as Span[], this.#offsets]
    for (let at = 0; at + 4 <= text.length; at += STRIDE) {
      const offsets = table[hash(text, at)] as number
      if (offsets === 0) continue
      for (let offset = Math.min(at, STRIDE - 1); offset >= 0; offset--) {
        if (offsets & (1 << offset)) this.#match(text, at - offset, spans)
      }
    }
    for (let at = text.indexOf('…'); at >= 0; at = text.indexOf('…', at + 1)) this.#matchStubs(text, at, spans)
    return spans
  }

  /** Each span takes in the `…`, so that whoever is told of the piece finds it only there. */
  #matchStubs(text: string, at: number, spans: Span[]): void {
    // A quoted excerpt closes before its `…`.
    const end = at - (/\\?"$/.exec(text.slice(Math.max(0, at - 2), at))?.[0].length ?? 0)
    for (let length = SHORTEST_PIECE; length < EDGE; length++) {
      if (end >= length && this.#stubs.has(`${text.slice(end - length, end)}…`)) spans.push([end - length, at + 1])
      if (this.#stubs.has(text.slice(at, at + length + 1))) spans.push([at, at + length + 1])
    }
  }

  #index(byEdge: Map<string, Alike>, edge: string, text: string): void {
    const alike = byEdge.get(edge) ?? { lengths: new Set(), texts: [] }
    byEdge.set(edge, alike)
    alike.lengths.add(text.length)
    if (alike.texts.length < MOST_ALIKE) alike.texts.push(text)
    for (let offset = 0; offset < STRIDE; offset++) {
      const slot = hash(edge, offset)
      this.#offsets[slot] = (this.#offsets[slot] as number) | (1 << offset)
    }
  }

  #match(text: string, at: number, spans: Span[]): void {
    const edge = text.slice(at, at + EDGE)
    const [heads, tails] = [this.#heads.get(edge), this.#tails.get(edge)]
    for (const length of heads?.lengths ?? []) {
      if (at + length <= text.length && this.#texts.has(text.slice(at, at + length))) spans.push([at, at + length])
    }
    for (const known of heads?.texts ?? []) {
      let length = EDGE
      while (length < known.length && text[at + length] === known[length]) length++
      const end = at + length
      const after = text.slice(end, end + 4)
      if (length < known.length && isCut(text.slice(at, end), after.charAt(0), /^\\?"?(…|\.\.\.)/.test(after))) {
        spans.push([at, end])
      }
    }
    for (const known of tails?.texts ?? []) {
      let [length, end] = [EDGE, at + EDGE]
      while (length < known.length && text[end - length - 1] === known[known.length - length - 1]) length++
      const start = end - length
      const before = text.slice(Math.max(0, start - 3), start)
      // After an escaped line break, the letter before it is no part of a word.
      const neighbour = before.endsWith('\\n') ? '' : before.slice(-1)
      if (length < known.length && isCut(text.slice(start, end), neighbour, /(…|\.\.\.)$/.test(before))) {
        spans.push([start, end])
      }
    }
  }
}

/** The password `production-2f9` must not hide the word `production`, nor the start of `production-2024`. */
function isCut(piece: string, neighbour: string, hasEllipsis: boolean): boolean {
  return hasEllipsis || (!/[a-z\d]/i.test(neighbour) && (piece.length >= TELLING || /\d/.test(piece)))
}

function hash(text: string, at: number): number {
  const packed =
    text.charCodeAt(at) ^
    (text.charCodeAt(at + 1) << 8) ^
    (text.charCodeAt(at + 2) << 16) ^
    (text.charCodeAt(at + 3) << 24)
  return Math.imul(packed, 0x9e3779b1) >>> (32 - TABLE_BITS)
}
