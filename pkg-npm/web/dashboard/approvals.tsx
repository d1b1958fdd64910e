// The gates that wait for a person.

import type { VNode } from 'preact'
import type { Approval } from '../../client/client.js'
import { runLink } from './address.js'
import { Action, When } from './parts.js'

export function Approvals({ approvals = [] }: { approvals?: Approval[] }): VNode | null {
  if (approvals.length === 0) return null
  return (
    <section class="pane approvals" aria-label="Waiting for you">
      <div class="pane-bar">
        <h2>Waiting for you</h2>
      </div>
      <ul class="plain pane-body">
        {approvals.map(({ runID, loop, key, question, askedAt }) => (
          <li key={`${runID} ${key}`}>
            <div>
              <p class="question">{question ?? key}</p>
              <small class="muted">
                <a href={runLink(runID)}>{loop}</a> · {key} · asked <When at={askedAt} />
              </small>
            </div>
            <div class="actions">
              <Action of={`${key} of ${loop}`} call={(api) => api.approve({ runID, key, reject: true })}>
                Reject
              </Action>
              <Action kind="primary" of={`${key} of ${loop}`} call={(api) => api.approve({ runID, key })}>
                Approve
              </Action>
            </div>
          </li>
        ))}
      </ul>
    </section>
  )
}
