// One run's page.

import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { RunDetail } from '../../client/client.js'
import { Button, Tabs } from '../shared/controls.js'
import { Graph } from '../shared/graph.js'
import { statusByStep, withoutIndexes } from '../shared/status.js'
import { Visits } from '../shared/visits.js'
import { loopLink } from './address.js'
import { Approvals } from './approvals.js'
import { dollars } from './format.js'
import { useLive } from './live.js'
import { Action, Duration, Fact, Heading, isOpen, Pane, Pending, RunBadge, When } from './parts.js'
import { visitsOf } from './run-steps.js'
import { oneRun } from './sources.js'
import { Transcript } from './transcript.js'

export function RunPage({ id }: { id: string }): VNode {
  const live = useLive(oneRun(id))
  return (
    <>
      <Pending live={live} />
      {live.data && <Summary run={live.data} />}
      {live.data && live.data.status !== 'skipped' && <Progress run={live.data} />}
    </>
  )
}

function Summary({ run }: { run: RunDetail }): VNode {
  const { id: runID, loopID, status, branch, pullRequest = '', error, failedStep } = run
  const hasStopped =
    ['failed', 'cancelled', 'interrupted'].includes(status) || (status === 'completed' && run.failedItems)
  // With no gate, a suspended run waits for something else, and a resume looks whether that has come.
  const canResume = Boolean(run.startedAt && hasStopped) || (status === 'suspended' && run.approvals.length === 0)
  return (
    <>
      <Heading title={run.loop || runID}>
        <span role="status">
          <RunBadge run={run} />
        </span>
        <div class="actions">
          {loopID && <a href={loopLink(loopID)}>All its runs</a>}
          {isOpen(run) && <Action call={(api) => api.abortRun({ runID })}>Abort</Action>}
          {canResume && (
            <Action kind="primary" call={(api) => api.resumeRun({ runID })}>
              Resume run
            </Action>
          )}
        </div>
      </Heading>
      <dl class="pane facts">
        <Fact name="Created">
          <When at={run.createdAt} />
        </Fact>
        <Fact name="Took">
          <Duration run={run} />
        </Fact>
        <Fact name="Cost">{dollars(run.costUsd)}</Fact>
        <Fact name="Trigger">{run.trigger === 'cli' ? 'CLI' : run.trigger}</Fact>
        <Fact name="Run">
          <code>{runID}</code>
        </Fact>
        <Fact name="Branch">{branch && <code>{branch}</code>}</Fact>
        <Fact name="Pull request">
          {/^https?:\/\//i.test(pullRequest) ? (
            <a href={pullRequest} target="_blank" rel="noreferrer">
              {pullRequest}
            </a>
          ) : (
            pullRequest
          )}
        </Fact>
      </dl>
      {error && (
        <section class="failure" aria-label="Error">
          {failedStep && <b>Failed at {failedStep}</b>}
          <pre>{error}</pre>
        </section>
      )}
      {status === 'skipped' && <p class="muted">The tick came while another run of this loop was going.</p>}
      <Approvals approvals={run.approvals} />
    </>
  )
}

function Progress({ run }: { run: RunDetail }): VNode {
  const [tab, setTab] = useState<'Transcript' | 'Steps'>(isOpen(run) && run.trigger !== 'cli' ? 'Transcript' : 'Steps')
  const [only, setOnly] = useState<string>()
  const visits = visitsOf(run)
  const shown = visits.filter(({ path }) => !only || `${withoutIndexes(path)}/`.startsWith(`${only}/`))
  const panels = {
    Transcript: <Transcript run={run} />,
    Steps: shown.length > 0 ? <Visits visits={shown} /> : <p class="empty">{only ?? 'The first step'} has not run.</p>,
  }
  return (
    <div class="progress">
      <Pane title="Graph">
        {run.graph.length > 0 ? (
          <Graph
            steps={run.graph}
            statuses={statusByStep(visits)}
            onSelect={({ path }) => {
              setOnly(path)
              setTab('Steps')
            }}
          />
        ) : (
          <p class="empty">
            {run.startedAt ? "The loop's file is gone, or no longer valid." : 'The run has not started.'}
          </p>
        )}
      </Pane>
      <Tabs label="Progress" panels={panels} selected={tab} onSelect={setTab}>
        {only && tab === 'Steps' && (
          <Button kind="small" onClick={() => setOnly(undefined)}>
            Show all steps
          </Button>
        )}
      </Tabs>
    </div>
  )
}
