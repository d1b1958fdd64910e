// The WASM instance: made on first use, and replaced if it ever traps.

import { instantiate } from '../generated/engine.js'
import { schemaProblem } from './json-schema.js'
import { readEngine } from './wasm-file.js'

export type Engine = ReturnType<typeof instantiate>

interface Instance {
  readonly engine: Engine
  /** Told if the instance traps, as their promises would never settle. */
  readonly waiting: Set<(error: Error) => void>
  trapped: boolean
}

let compiled: WebAssembly.Module | undefined
let current: Instance | undefined

/** The engine as a compiled module, as bytes, or as a URL or a response that gives them. */
export type WasmSource = WebAssembly.Module | BufferSource | string | URL | Response | Promise<Response>

/** Compiles the engine without blocking, so that the first call need not. The default is the package's own copy. */
export async function init(source?: WasmSource): Promise<void> {
  if (source !== undefined || !compiled) compiled = await compile(await (source ?? readEngine()))
}

async function compile(source: Awaited<WasmSource>): Promise<WebAssembly.Module> {
  if (source instanceof ArrayBuffer || ArrayBuffer.isView(source)) return WebAssembly.compile(source as BufferSource)
  if (typeof source === 'string' || source instanceof URL) return compile(await fetch(source))
  if (source instanceof Response) {
    if (!source.ok) throw new Error(`cannot fetch the engine from ${source.url}: HTTP ${source.status}`)
    return compile(await source.arrayBuffer())
  }
  if (source instanceof WebAssembly.Module) return source
  throw new TypeError('init takes engine.wasm as a URL, a Response, bytes or a WebAssembly.Module')
}

function create(): Instance {
  compiled ??= new WebAssembly.Module(readEngine())
  const ready = Promise.resolve()
  const schedule = (task: () => void): void =>
    void ready.then(() => {
      try {
        if (!instance.trapped) task()
      } catch (error) {
        retire(instance, error)
      }
    })
  const instance: Instance = { engine: instantiate(compiled, schedule), waiting: new Set(), trapped: false }
  instance.engine.useSchemaChecker(schemaProblem)
  return instance
}

function retire(instance: Instance, cause: unknown): Error {
  const error = new Error(`the loop-sdk engine crashed (${cause}). This is a bug in loop-sdk.`, { cause })
  instance.trapped = true
  if (current === instance) current = undefined
  for (const reject of instance.waiting) reject(error)
  return error
}

/** Makes a synchronous call into the engine. */
export function withEngine<T>(call: (engine: Engine) => T): T {
  current ??= create()
  const instance = current
  try {
    return call(instance.engine)
  } catch (error) {
    // A stack overflow inside WASM is a RangeError.
    throw error instanceof WebAssembly.RuntimeError || error instanceof RangeError ? retire(instance, error) : error
  }
}

/** Makes an asynchronous call into the engine. It rejects, and never hangs, if the instance traps meanwhile. */
export function awaitEngine<T>(call: (engine: Engine) => Promise<T>): Promise<T> {
  current ??= create()
  const { waiting } = current
  return new Promise((resolve, reject) => {
    const result = withEngine(call)
    waiting.add(reject)
    result.then(resolve, reject).then(() => waiting.delete(reject))
  })
}
