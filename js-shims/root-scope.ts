import type { Emitter } from './emitter.js'
import { RunServices } from './run-services.js'
import { Scope, type Vars } from './scope.js'
import type { Secrets } from './secrets/secrets.js'
import type { Session } from './session.js'
import { State } from './state.js'

interface Start {
  session?: Session | null
  vars?: Vars
  state?: Map<string, unknown> | Record<string, unknown> | null
  emitter?: Emitter | null
  signal?: AbortSignal | null
}

/** The scope that a run starts in. */
export function rootScope(
  { session, vars, state, emitter, signal }: Start,
  observer?: Emitter,
  secrets?: Secrets,
): Scope {
  return new Scope(
    {
      run: new RunServices(emitter ?? undefined, observer, secrets),
      state: new State(state instanceof Map ? state : new Map(Object.entries(state ?? {}))),
      session: session ?? null,
      signal: signal ?? new AbortController().signal,
      path: '',
      depth: 0,
      step: undefined,
      lane: undefined,
    },
    { vars: { ...vars } },
  )
}
