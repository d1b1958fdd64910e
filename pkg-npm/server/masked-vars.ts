// Masks the secrets in a definition's vars for a response, and restores them when a client sends that response back.

import { isDeepStrictEqual } from 'node:util'
import type { Vars } from '../../js-shims/run/scope.js'
import { MASK, Secrets } from '../../js-shims/secrets/secrets.js'
import { toJson } from '../../js-shims/util/values.js'
import { HttpError } from './errors.js'

export function maskedVars(vars: Vars): Vars {
  return new Secrets().learnAll(vars).maskValue(vars)
}

/** A client may send back a definition that it has read. A var that comes back as it was shown keeps its value. */
export function unmaskedVars(given: Vars, stored: Vars = {}): Vars {
  const shown = maskedVars(stored)
  const unmask = ([name, value]: [string, unknown]): [string, unknown] => {
    if (Object.hasOwn(stored, name) && isDeepStrictEqual(value, shown[name])) return [name, stored[name]]
    if (toJson(value).includes(MASK)) throw new HttpError(400, `vars.${name}: holds ${MASK}. Give its real value`)
    return [name, value]
  }
  return Object.fromEntries(Object.entries(given).map(unmask))
}
