// What a run's workers said and did.

import type { VNode } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import type { RunDetail, RunEvent } from '../../client/client.js'

/** A reader this near the end is kept there. */
const NEAR_END_PX = 40

type Line = { kind: 'step' | 'said' | 'tool' | 'result' | 'error'; text: string }

function lineOf(event: RunEvent): Line | undefined {
  const field = (name: string): string => String(event[name] ?? '')
  const phase = event.type === 'agent' ? field('kind') : event.type.replace(/^sub/, '')
  const lines: Record<string, Line> = {
    'step:start': { kind: 'step', text: field('path') },
    'step:error': { kind: 'error', text: field('error') },
    'step:skip': { kind: 'error', text: field('error') },
    'step:retry': { kind: 'error', text: `Trying again after: ${field('error')}` },
    'loop:suspend': { kind: 'result', text: `Waiting at ${field('key')}` },
    log: { kind: 'said', text: field('message') },
    text: { kind: 'said', text: field('text') },
    tool_use: { kind: 'tool', text: `${field('tool')} ${field('detail')}` },
    tool_result: { kind: event.isError ? 'error' : 'result', text: field('text') || field('detail') },
  }
  return lines[phase]?.text ? lines[phase] : undefined
}

export function Transcript({ run }: { run: RunDetail }): VNode {
  const box = useRef<HTMLDivElement>(null)
  const isAtEnd = useRef(true)
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight)
  }, [run.events])

  const lines = run.events.flatMap((event) => {
    const line = lineOf(event)
    return line ? { ...line, at: event.at, path: event.path } : []
  })
  if (lines.length === 0) {
    const reason =
      run.trigger === 'cli' ? 'A run from the command line has no transcript. See its steps.' : 'Nothing yet.'
    return <p class="empty">{reason}</p>
  }
  return (
    <div
      ref={box}
      class="transcript"
      role="log"
      aria-label="Transcript"
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isAtEnd.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX
      }}
    >
      {lines.map(({ kind, text, at, path }, index) => (
        <div key={index} class={`line line-${kind}`}>
          <time dateTime={at}>{new Date(at).toTimeString().slice(0, 8)}</time>
          <div>
            {kind !== 'step' && path !== lines[index - 1]?.path && <small class="muted">{path}</small>}
            <pre>{text.trimEnd()}</pre>
          </div>
        </div>
      ))}
    </div>
  )
}
