// Past runs, a page at a time.

import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Run } from '../../client/client.js'
import { runLink } from './address.js'
import { RunCosts } from './costs.js'
import { dollars } from './format.js'
import { useLive } from './live.js'
import { Duration, Pager, Pane, Pending, RunBadge, Table, When } from './parts.js'
import { pageOfRuns } from './sources.js'

const PAGE = 20

/** Of one loop, or of all and of the CLI. */
export function History({ loopID }: { loopID?: string }): VNode {
  // The last run of each earlier page.
  const [ends, setEnds] = useState<Run[]>([])
  const live = useLive(pageOfRuns(loopID, PAGE + 1, ends.at(-1)), ends)
  const runs = live.data?.slice(0, PAGE) ?? []
  function turn(page: number): void {
    const end = runs.at(-1)
    if (page < ends.length) setEnds(ends.slice(0, page))
    else if (end && end.id !== ends.at(-1)?.id) setEnds([...ends, end])
  }
  const hasMore = (live.data?.length ?? 0) > PAGE
  return (
    <Pane title="Runs" bar={<Pager page={ends.length} hasMore={hasMore} names={['Newer', 'Older']} onTurn={turn} />}>
      <Pending live={live} />
      {live.data?.length === 0 && (
        <p class="empty">
          No runs yet. {loopID ? 'Run starts one now.' : 'Those of your loops and of the command line will show here.'}
        </p>
      )}
      {loopID && <RunCosts runs={runs} />}
      {runs.length > 0 && (
        <Table kind="runs" columns={['Run', 'Status', 'Trigger', 'Created', 'Took', 'Cost']}>
          {runs.map((run) => (
            <tr key={run.id}>
              <td>
                <a href={runLink(run.id)}>{(!loopID && run.loop) || run.id}</a>
                {run.error && <small class="muted clipped">{run.error.slice(0, 200)}</small>}
              </td>
              <td>
                <RunBadge run={run} />
              </td>
              <td class="muted">{run.trigger === 'cli' ? 'CLI' : run.trigger}</td>
              <td>
                <When at={run.createdAt} />
              </td>
              <td data-label="took">
                <Duration run={run} />
              </td>
              <td>{dollars(run.costUsd)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Pane>
  )
}
