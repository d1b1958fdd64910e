import { requireBrowser } from '../../js-shims/browser/find.js'
import type { Session } from '../../js-shims/browser/session.js'
import type { LoopNeeds } from '../../js-shims/generated/engine.js'
import { rootScope } from '../../js-shims/platform/root-scope.js'
import type { Vars } from '../../js-shims/run/scope.js'
import { Emitter } from '../../js-shims/util/emitter.js'
import { render } from '../runtime/render.js'
import { PlaywrightSession } from './playwright.js'

/** The session that a loop asks for. It starts no browser until a step needs one. */
export async function sessionFor(needs: LoopNeeds, vars: Vars, headed: boolean | undefined): Promise<Session> {
  const { browserMode: mode, cdpUrl, browserProfile, inputs } = needs
  const scope = rootScope({ vars: { ...inputs, ...vars }, observer: new Emitter() })
  const profile = (await render(scope, browserProfile)).trim() || undefined
  if (profile?.includes('{{'))
    throw new Error(`"browserProfile" is needed before the first step, so ${profile} must be a var`)
  if (mode === 'launch') requireBrowser(undefined)
  return new PlaywrightSession('cli', { mode, cdpUrl, profile, headed })
}
