import type { Session } from '../browser/session.js'
import { State } from '../engine/state.js'
import type { Platform } from '../run/platform.js'
import { RunServices } from '../run/run-services.js'
import { Scope, type Vars } from '../run/scope.js'
import type { Secrets } from '../secrets/secrets.js'
import type { Emitter } from '../util/emitter.js'
import { defaultPlatform } from './default.js'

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
