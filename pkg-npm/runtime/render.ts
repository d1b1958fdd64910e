import { schedule } from '../../js-shims/run/host.js'
import type { Scope } from '../../js-shims/run/scope.js'
import { toText } from '../../js-shims/util/values.js'

/** A field's text, with its refs resolved as a built-in action would. */
export function render(scope: Scope, field: unknown): Promise<string> {
  return schedule(scope, {}, (engine, host, caller) => engine.renderText(host, scope, caller, toText(field)))
}
