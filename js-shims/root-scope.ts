import type { Emitter } from './emitter.js'
import type { Platform } from './engine/platform.js'
import { defaultPlatform } from './platform/default.js'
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
  platform?: Platform
  /** Our own listeners, which print progress and keep the log file. */
  observer?: Emitter
  secrets?: Secrets
}

/** The scope that a run starts in. */
export function rootScope(start: Start): Scope {
  const { session, vars, state, emitter, signal, platform = defaultPlatform, observer, secrets } = start
  return new Scope(
    {
      run: new RunServices(platform, emitter ?? undefined, observer, secrets),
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
