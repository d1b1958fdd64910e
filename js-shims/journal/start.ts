import { JOURNAL_FORMAT } from '../generated/constants.js'
import type { Vars } from '../run/scope.js'
import { encodeMembers, revive } from './codec.js'
import { type Numbered, ofType, type StartRecord } from './records.js'

/** The vars that a run was last given. A resume's own win over them. */
export function savedVars(past: readonly Numbered[]): Vars {
  const saved = ofType(past, 'start').at(-1)?.vars ?? {}
  return Object.fromEntries(Object.entries(saved).map(([name, json]) => [name, revive(json)]))
}

/** A var that cannot be saved, such as a database client, must be given again to a resume. */
export function startRecord(loop: string, given: Vars, past: readonly Numbered[] = []): StartRecord {
  const vars = { ...ofType(past, 'start').at(-1)?.vars, ...encodeMembers(Object.entries(given)) }
  return { type: 'start', format: JOURNAL_FORMAT, at: new Date().toISOString(), loop, vars }
}
