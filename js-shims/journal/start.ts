import { JOURNAL_FORMAT } from '../generated/constants.js'
import type { Vars } from '../run/scope.js'
import { encodeMembers, revive } from './codec.js'
import type { JournalIndex } from './journal-index.js'
import type { StartRecord } from './records.js'

/** The vars that a run was last given. A resume's own win over them. */
export function savedVars(past: JournalIndex): Vars {
  const saved = past.start?.vars ?? {}
  return Object.fromEntries(Object.entries(saved).map(([name, json]) => [name, revive(json)]))
}

/** A var that cannot be saved, such as a database client, must be given again to a resume. */
export function startRecord(loop: string, given: Vars, past?: JournalIndex): StartRecord {
  const vars = { ...past?.start?.vars, ...encodeMembers(Object.entries(given)) }
  return { type: 'start', format: JOURNAL_FORMAT, at: new Date().toISOString(), loop, vars }
}
