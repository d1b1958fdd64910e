import type { RecordOf } from '../journal/records.js'

/** A process that a job has started, or the page that it left the browser on. */
export type JobRecord = RecordOf<'child' | 'page'>

/** The part of a journal that a job may use. A Temporal worker has this without having the journal. */
export interface JobLog {
  /** By lane, the page that an earlier attempt left the browser on. */
  readonly past: { readonly pages: ReadonlyMap<string, string> }
  append(record: JobRecord): void
}
