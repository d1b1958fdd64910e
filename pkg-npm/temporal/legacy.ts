// Reading runs that an earlier build of 0.8.0 began. It called a segment a "leg", and its histories hold other names.
// A `Stored` type is a value in either form.

import type { RecordOf } from '../../js-shims/journal/records.js'
import type { Handover, Placement, PlacementRecord, RunRequest, SegmentResult, SegmentStart } from './protocol.js'

export const LEGACY_RUN_WORKFLOW = 'loopRun'
export const LEGACY_SEGMENT_WORKFLOW = 'loopLeg'
/** Its segments saved no progress, so only a worker of their build can say what an unfinished one has done. */
export const LEGACY_QUERIES = { journal: 'journal', handover: 'carry' }

export interface LegacyHandover {
  sites: Record<string, LegacyPlacement>
  deadlines: Handover['deadlines']
}

interface LegacyPlacement extends Pick<Placement, 'worker' | 'isHeld'> {
  guests?: string[]
  records: Record<string, PlacementRecord | RecordOf<'worktree'>>
}

interface LegacyStart {
  leg: number
  carry: LegacyHandover
}

export type StoredRequest = RunRequest & { legEvents?: number }
export type StoredStart = SegmentStart | LegacyStart
export type StoredResult = SegmentResult | (Omit<SegmentResult, 'handover'> & { carry: LegacyHandover })

export function upgradeRequest({ legEvents, ...request }: StoredRequest): RunRequest {
  return { ...request, segmentEvents: legEvents ?? request.segmentEvents }
}

export function isLegacyStart(start: StoredStart): start is LegacyStart {
  return 'leg' in start
}

export function upgradeStart(start: StoredStart): SegmentStart {
  return isLegacyStart(start) ? { segment: start.leg, handover: upgradeHandover(start.carry) } : start
}

export function upgradeResult(result: StoredResult): SegmentResult {
  if (!('carry' in result)) return result
  const { carry, ...rest } = result
  return { ...rest, handover: upgradeHandover(carry) }
}

export function upgradeHandover({ sites, deadlines }: LegacyHandover): Handover {
  const placements = Object.entries(sites).map(([lane, site]) => [lane, upgradePlacement(site)])
  return { placements: Object.fromEntries(placements), deadlines }
}

/** The journal has the worktree records too, so they are not kept. */
function upgradePlacement({ guests, records, ...rest }: LegacyPlacement): Placement {
  const placement: Placement = { ...rest, activeLanes: guests, records: {} }
  for (const [key, record] of Object.entries(records)) {
    if (record.type === 'worktree') placement.hasWorktree = true
    else placement.records[key] = record
  }
  return placement
}

/** The number of the run's latest segment, or 0. */
export function segmentInMemo(memo: Record<string, unknown> = {}): number {
  return Number(memo.segment ?? memo.leg ?? 0)
}
