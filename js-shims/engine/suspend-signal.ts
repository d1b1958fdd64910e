/** Thrown to suspend a run until a payload is delivered under `key`. No retry or skip catches it: do not either. */
export class SuspendSignal extends Error {
  override readonly name = 'SuspendSignal'
  readonly key: string

  constructor(key: string) {
    super(`suspended until "${key}" is delivered`)
    this.key = key
  }
}
