// The small pieces that several views have.

import type { ComponentChildren, VNode } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import type { LoopClient, Result, Run, RunStatus } from '../../client/client.js'
import { Badge, Button, type Tone } from '../shared/controls.js'
import { useConnection } from './connection.js'
import { fromNow, span } from './format.js'
import type { Live } from './live.js'

type Children = { children?: ComponentChildren }

const TONES: Partial<Record<RunStatus, Tone>> = {
  running: 'accent',
  suspended: 'warn',
  interrupted: 'warn',
  completed: 'good',
  failed: 'bad',
  unreadable: 'bad',
}

export const isOpen = ({ status }: Run): boolean => ['queued', 'running', 'suspended'].includes(status)

export function RunBadge({ run: { status, failedItems, ticks = 1 } }: { run: Run }): VNode {
  if (status === 'completed' && failedItems) return <Badge tone="warn">completed, {failedItems} failed</Badge>
  return <Badge tone={TONES[status]}>{ticks > 1 ? `${status} ×${ticks}` : status}</Badge>
}

function useNow(isTicking = true): number {
  const [, tick] = useState(0)
  useEffect(() => {
    const timer = isTicking ? setInterval(() => tick(Date.now()), 1000) : undefined
    return () => clearInterval(timer)
  }, [isTicking])
  return Date.now()
}

export function When({ at }: { at: string }): VNode {
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {fromNow(Date.parse(at) - useNow())}
    </time>
  )
}

export function Duration({ run: { status, startedAt, finishedAt } }: { run: Run }): VNode {
  const now = useNow(status === 'running')
  const end = status === 'running' ? now : finishedAt && Date.parse(finishedAt)
  return <span>{startedAt && end ? span(end - Date.parse(startedAt)) : '–'}</span>
}

interface ActionProps extends Children {
  kind?: 'primary'
  /** What it acts on, for those who hear the button alone. */
  of?: string
  call(api: LoopClient): Promise<Result<unknown>>
  children: string
}

/** A double click counts once, as a second run would be paid for. It is never disabled, which would drop the focus. */
export function Action({ kind, of, call, children }: ActionProps): VNode {
  const connection = useConnection()
  const [isBusy, setBusy] = useState(false)
  async function press({ detail: clicks }: MouseEvent): Promise<void> {
    if (isBusy || clicks > 1) return
    setBusy(true)
    await connection.act(call)
    setBusy(false)
  }
  return (
    <Button kind={kind ?? 'small'} label={of && `${children} ${of}`} busy={isBusy} onClick={press}>
      {children}
    </Button>
  )
}

/** Names the view and the tab, and takes the focus, as a new page would. */
export function Heading({ title, children }: Children & { title: string }): VNode {
  const heading = useRef<HTMLHeadingElement>(null)
  useEffect(() => heading.current?.focus({ preventScroll: true }), [])
  useEffect(() => {
    document.title = `${title} · loop-sdk`
  }, [title])
  return (
    <div class="heading">
      <h2 ref={heading} tabIndex={-1}>
        {title}
      </h2>
      {children}
    </div>
  )
}

export function Pane({ title, bar, children }: Children & { title: string; bar?: ComponentChildren }): VNode {
  return (
    <section class="pane" aria-label={title}>
      <div class="pane-bar">
        <h2>{title}</h2>
        {bar}
      </div>
      <div class="pane-body">{children}</div>
    </section>
  )
}

export function Fact({ name, children }: Children & { name: string }): VNode | null {
  if (!children) return null
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  )
}

export function Table({ kind, columns, children }: Children & { kind: string; columns: string[] }): VNode {
  return (
    <table class={`table ${kind}`}>
      <thead>
        <tr>
          {columns.map((name) => (
            <th key={name}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  )
}

/** Stands in for data that has yet to come, and says why if it will not. */
export function Pending({ live: { data, error } }: { live: Live<unknown> }): VNode | null {
  if (error && error.name !== 'Unreachable') return <p class="failure">{error.data.message}</p>
  return data ? null : <p class="empty">Loading…</p>
}

interface PagerProps {
  /** Counted from 0. */
  page: number
  hasMore: boolean
  names: [back: string, on: string]
  onTurn(page: number): void
}

export function Pager({ page, hasMore, names: [back, on], onTurn }: PagerProps): VNode | null {
  if (page === 0 && !hasMore) return null
  return (
    <div class="actions pager">
      <span class="muted">Page {page + 1}</span>
      <Button kind="small" disabled={page === 0} onClick={() => onTurn(page - 1)}>
        {back}
      </Button>
      <Button kind="small" disabled={!hasMore} onClick={() => onTurn(page + 1)}>
        {on}
      </Button>
    </div>
  )
}
