// Memory over a long editing session. WASM memory cannot shrink, so any leak or fragmentation stays in its size.

import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { check, complete, highlight, hover } from '../../pkg-npm/dist/index.js'
import { report } from '../measure.mjs'
import { sampleLoop } from '../sample.mjs'

setFlagsFromString('--expose-gc')
const collect = runInNewContext('gc')

/** @type {WebAssembly.Memory[]} */
const memories = []
WebAssembly.Instance = class extends WebAssembly.Instance {
  /** @param {ConstructorParameters<typeof WebAssembly.Instance>} args */
  constructor(...args) {
    super(...args)
    memories.push(/** @type {WebAssembly.Memory} */ (this.exports.memory))
  }
}

const sample = sampleLoop(10)
const KEYS = 'ab 1:-#{}["\n😀'.match(/./gsu) ?? []
let [text, edits, seed] = [sample, 0, 1]

/** @param {number} count */
function random(count) {
  seed = (seed * 48_271) % 0x7fffffff
  return seed % count
}

/**
 * Types and deletes at random places, starting afresh every 20 keys. Gives the sizes in KiB.
 * @param {number} total
 */
function editUntil(total) {
  for (; edits < total; edits++) {
    if (edits % 20 === 0) text = sample
    const at = random(text.length)
    text = text.slice(0, at) + KEYS[random(KEYS.length)] + text.slice(at + random(3))
    check(text)
    complete(text, at)
    hover(text, at)
    highlight(text)
  }
  collect()
  const [memory, ...others] = memories
  if (!memory || others.length > 0) throw new Error(`expected one instance of the engine, not ${memories.length}`)
  return { wasm: memory.buffer.byteLength / 1024, heap: process.memoryUsage().heapUsed / 1024 }
}

const [early, late] = [editUntil(10_000), editUntil(100_000)]
const baseline = { unit: 'KiB', against: 'after 10,000', most: 1.05 }
report({ work: 'WASM memory after 100,000 edits', ours: late.wasm, theirs: early.wasm, ...baseline })
report({ work: 'JS heap after 100,000 edits', ours: late.heap, theirs: early.heap, ...baseline })
