// What runs have cost, as bars.

import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Run } from '../../client/client.js'
import { Tabs } from '../shared/controls.js'
import { counted, dollars } from './format.js'
import { useLive } from './live.js'
import { Pending } from './parts.js'
import { costsOver } from './sources.js'

interface Bar {
  label: string
  costUsd: number
  runs: number
}

const DAY = { month: 'short', day: 'numeric' } as const
const HOUR = { weekday: 'short', hour: 'numeric', minute: '2-digit' } as const
const HOUR_MS = 3_600_000

function Bars({ bars }: { bars: Bar[] }): VNode {
  const total = (field: 'costUsd' | 'runs'): number => bars.reduce((sum, bar) => sum + bar[field], 0)
  const most = Math.max(...bars.map(({ costUsd }) => costUsd))
  return (
    <figure class="costs">
      <figcaption>
        <b>{dollars(total('costUsd'))}</b> <span class="muted">{counted(total('runs'), 'run')}</span>
      </figcaption>
      <div class="chart">
        <small class="muted peak">{most > 0 ? dollars(most) : 'Nothing was spent'}</small>
        <div class="bars">
          {bars.map(({ label, costUsd, runs }, index) => {
            const text = `${label}: ${dollars(costUsd)}, ${counted(runs, 'run')}`
            return (
              <div key={index} role="img" title={text} aria-hidden={runs === 0}>
                {costUsd > 0 && <span style={{ height: `${(100 * costUsd) / most}%` }} />}
              </div>
            )
          })}
        </div>
        <small class="muted">{bars[0]?.label}</small>
        <small class="muted">{bars.at(-1)?.label}</small>
      </div>
    </figure>
  )
}

/** The starts of the last 24 hours, or of the last days in the reader's time zone. */
function periods(days: number): number[] {
  if (days === 1) return Array.from({ length: 24 }, (_, at) => (Math.floor(Date.now() / HOUR_MS) - 23 + at) * HOUR_MS)
  const midnight = new Date().setHours(0, 0, 0, 0)
  return Array.from({ length: days }, (_, at) => new Date(midnight).setDate(new Date().getDate() - days + 1 + at))
}

function Span({ days }: { days: number }): VNode {
  const live = useLive(costsOver(days + 1))
  const bars = periods(days).map((start) => {
    return { start, label: new Date(start).toLocaleString(undefined, days === 1 ? HOUR : DAY), costUsd: 0, runs: 0 }
  })
  for (const { at, costUsd, runs } of live.data ?? []) {
    const bar = bars.findLast(({ start }) => start <= Date.parse(at))
    if (bar) Object.assign(bar, { costUsd: bar.costUsd + costUsd, runs: bar.runs + runs })
  }
  return <div class="span">{live.data ? <Bars bars={bars} /> : <Pending live={live} />}</div>
}

export function Costs(): VNode {
  const panels = { '24 hours': <Span days={1} />, '7 days': <Span days={7} />, '30 days': <Span days={30} /> }
  const [selected, select] = useState<keyof typeof panels>('30 days')
  return <Tabs label="Cost" panels={panels} selected={selected} onSelect={select} />
}

/** A bar for each run. */
export function RunCosts({ runs }: { runs: Run[] }): VNode | null {
  const bars = runs
    .filter(({ status }) => status !== 'skipped')
    .map(({ createdAt, costUsd }) => {
      return { label: new Date(createdAt).toLocaleString(undefined, { ...HOUR, ...DAY }), costUsd, runs: 1 }
    })
  return bars.length > 1 && bars.some(({ costUsd }) => costUsd > 0) ? <Bars bars={bars.reverse()} /> : null
}
