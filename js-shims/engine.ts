// The WASM instance: made on first use, and replaced if it ever traps.

import { instantiate } from './generated/engine.js'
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
