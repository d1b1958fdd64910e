// What a run's steps asked and gave.

import type { VNode } from 'preact'
import { StatusBadge, type StepStatus } from './status.js'

/** One run of a step. */
export interface Visit {
  path: string
  status: StepStatus
  /** What it asked and gave, try by try. */
  parts: { name: 'Asked' | 'Output'; text: string }[]
  error?: string
  /** Shown beside its status. */
  note?: string
}

export function Visits({ visits }: { visits: readonly Visit[] }): VNode {
  return (
    <ol class="plain">
      {visits.map(({ path, status, parts, error, note }) => (
        <li key={path} class="visit">
          <h3>
            <b>{path}</b> <StatusBadge status={status} />
            {note && <small class="muted"> {note}</small>}
          </h3>
          <dl>
            {parts.map((part, index) => (
              <Part key={index} {...part} />
            ))}
            <Part name="Error" text={error} />
          </dl>
        </li>
      ))}
    </ol>
  )
}

function Part({ name, text }: { name: string; text: string | undefined }): VNode | null {
  if (!text) return null
  return (
    <div>
      <dt>{name}</dt>
      <dd>
        <pre>{text.trimEnd()}</pre>
      </dd>
    </div>
  )
}
