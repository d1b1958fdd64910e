import type { PlanOverlay } from '../generated/engine.js'

/** The settings files of the place where a run was started, each with its project relative to that place. */
export type TravellingSettings = { root: string; text: string }[]

/** What a schedule lays over the loop that it runs. The journal keeps it, so that any resume is held to it. */
export interface Overlay extends PlanOverlay {
  worktreeName?: string
  /** The branch that each run continues. */
  branch?: string
  createPR?: boolean
  sandbox?: boolean
  settings?: TravellingSettings
  /** The claude session that workers continue. */
  sessionID?: string
}

/** The server refuses such a loop beforehand. This catches what a later edit or a custom action brings. */
export function refuseInSandbox({ sandbox }: Overlay, action: string): void {
  if (sandbox) throw new Error(`this run must stay in a sandbox, and "${action}" has none`)
}
