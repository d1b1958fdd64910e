// What a mock run is given, and what it did.

import type { VNode } from 'preact'
import { Visits } from '../shared/visits.js'
import type { MockRun } from './mock-run.js'
import type { Snippet } from './share.js'

const MAX_SHOWN = 300

export function Trace({ run }: { run: MockRun | undefined }): VNode {
  if (!run)
    return (
      <p class="empty">
        <b>Run mocks</b> <kbd>Ctrl Enter</kbd> answers each step from your mocks. <b>Dry run</b> comes to every step,
        and needs no mocks. Neither calls a model or runs a command.
      </p>
    )
  const visits = [...run.visits.values()]
  return (
    <>
      {run.error && <pre class="failure">{run.error}</pre>}
      <Visits visits={visits.slice(0, MAX_SHOWN)} />
      {visits.length > MAX_SHOWN && <p class="empty">And {visits.length - MAX_SHOWN} more steps.</p>}
    </>
  )
}

interface InputsProps {
  snippet: Snippet
  onChange(change: Partial<Snippet>): void
}

export function Inputs({ snippet, onChange }: InputsProps): VNode {
  const field = (name: 'mocks' | 'vars', label: string, placeholder: string): VNode => (
    <label>
      {label}
      <textarea
        value={snippet[name]}
        placeholder={placeholder}
        spellcheck={false}
        autocapitalize="off"
        onInput={({ currentTarget }) => onChange({ [name]: currentTarget.value })}
      />
    </label>
  )
  return (
    <div class="inputs">
      {field('mocks', 'Mocks, in YAML', 'draft: Its output.\ncheck: { error: too long }')}
      {field('vars', 'Vars, in YAML', 'topic: owls')}
    </div>
  )
}
