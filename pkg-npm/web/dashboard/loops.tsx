// The list of loops, and one loop's page.

import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import type { ScheduledLoop } from '../../client/client.js'
import { Badge } from '../shared/controls.js'
import { loopLink, runLink } from './address.js'
import { cadence, counted, dollars, span } from './format.js'
import { History } from './history.js'
import { Action, Fact, Heading, isOpen, Pager, Pane, RunBadge, Table, When } from './parts.js'

const PAGE = 25
const FIRST_LOOP = `import { createClient } from 'loop-sdk/client'

await createClient({ baseUrl: '${location.origin}' }).loop.upsert({
  name: 'review',
  stages: [{ name: 'look', agent: 'plan', objective: 'List the three riskiest files.' }],
  trigger: { kind: 'cron', expression: '0 3 * * 1-5' },
})`

type OfLoop = { loop: ScheduledLoop }

const byName = new Intl.Collator(undefined, { numeric: true }).compare
const runsOf = ({ runCount, maxRuns }: ScheduledLoop): string => `${runCount}${maxRuns ? ` of ${maxRuns}` : ''}`

function Cadence({ loop: { trigger } }: OfLoop): VNode {
  return trigger.kind === 'cron' ? <code>{cadence(trigger)}</code> : <span>{cadence(trigger)}</span>
}

function NextRun({ loop: { enabled, runCount, maxRuns = Infinity, nextRunAt } }: OfLoop): VNode {
  if (runCount >= maxRuns) return <Badge>no runs left</Badge>
  if (!enabled) return <Badge tone="warn">paused</Badge>
  return nextRunAt ? <When at={nextRunAt} /> : <span class="muted">on request</span>
}

function LastRun({ loop: { lastRun } }: OfLoop): VNode {
  if (!lastRun) return <span class="muted">never</span>
  return (
    <a class="last-run" href={runLink(lastRun.id)}>
      <RunBadge run={lastRun} /> <When at={lastRun.createdAt} />
    </a>
  )
}

function Controls({ loop: { id, name, enabled, trigger, lastRun } }: OfLoop): VNode {
  return (
    <div class="actions">
      {lastRun && isOpen(lastRun) && (
        <Action key="abort" of={name} call={(api) => api.abort({ id })}>
          Abort
        </Action>
      )}
      {(trigger.kind !== 'manual' || !enabled) && (
        <Action key="pause" of={name} call={(api) => (enabled ? api.pause({ id }) : api.resume({ id }))}>
          {enabled ? 'Pause' : 'Unpause'}
        </Action>
      )}
      <Action key="run" of={name} call={(api) => api.run({ id })}>
        Run
      </Action>
    </div>
  )
}

export function Loops({ loops }: { loops: ScheduledLoop[] }): VNode {
  const [search, setSearch] = useState('')
  const [wanted, turn] = useState(0)
  const found = useMemo(() => {
    const words = search.toLowerCase().split(/\s+/)
    const matches = ({ name, description, enabled, lastRun }: ScheduledLoop): boolean => {
      const text = [name, description, enabled ? '' : 'paused', lastRun?.status].join(' ').toLowerCase()
      return words.every((word) => text.includes(word))
    }
    return loops.filter(matches).sort((a, b) => byName(a.name, b.name))
  }, [loops, search])
  if (loops.length === 0) {
    return (
      <Pane title="No loops yet">
        <div class="empty first-loop">
          <p>Run a script like this one on the server's machine, and its loop will show here.</p>
          <pre>{FIRST_LOOP}</pre>
        </div>
      </Pane>
    )
  }

  const page = Math.max(0, Math.min(wanted, Math.ceil(found.length / PAGE) - 1))
  const hasProjects = loops.some(({ directory }) => directory !== loops[0]?.directory)
  const bar = (
    <>
      <input
        type="search"
        aria-label="Filter loops"
        placeholder="Filter by name or status"
        value={search}
        onInput={({ currentTarget }) => {
          setSearch(currentTarget.value)
          turn(0)
        }}
      />
      <Pager page={page} hasMore={found.length > (page + 1) * PAGE} names={['Previous', 'Next']} onTurn={turn} />
    </>
  )
  return (
    <Pane title={counted(found.length, 'loop')} bar={bar}>
      {found.length === 0 ? (
        <p class="empty">No loop matches “{search}”.</p>
      ) : (
        <Table kind="loops" columns={['Loop', 'Trigger', 'Next run', 'Runs', 'Last run', 'Actions']}>
          {found.slice(page * PAGE, (page + 1) * PAGE).map((loop) => (
            <tr key={loop.id}>
              <td>
                <a href={loopLink(loop.id)}>{loop.name}</a>
                <small class="muted clipped">{loop.description}</small>
                {hasProjects && <small class="muted clipped">{loop.directory}</small>}
              </td>
              <td data-label="Trigger">
                <Cadence loop={loop} />
              </td>
              <td data-label="Next run">
                <NextRun loop={loop} />
              </td>
              <td data-label="Runs">{runsOf(loop)}</td>
              <td data-label="Last run">
                <LastRun loop={loop} />
              </td>
              <td>
                <Controls loop={loop} />
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Pane>
  )
}

export function LoopPage({ loop }: OfLoop): VNode {
  const { id, name, description, file, stages, directory, timeoutMs, maxCost } = loop
  return (
    <>
      <Heading title={name}>
        <Controls loop={loop} />
      </Heading>
      {description && <p class="muted">{description}</p>}
      <dl class="pane facts">
        <Fact name="Trigger">
          <Cadence loop={loop} />
        </Fact>
        <Fact name="Next run">
          <NextRun loop={loop} />
        </Fact>
        <Fact name="Runs">{runsOf(loop)}</Fact>
        <Fact name="Limits">{span(timeoutMs) + (maxCost ? `, ${dollars(maxCost)}` : '')}</Fact>
        <Fact name="File">{file && <code>{file}</code>}</Fact>
        <Fact name="Stages">{stages?.map((stage) => stage.name).join(' → ')}</Fact>
        <Fact name="Project">
          <code>{directory}</code>
        </Fact>
      </dl>
      <History loopID={id} />
    </>
  )
}
