// A loop's steps as nested boxes. The browser lays them out, and graph.css draws the connectors.

import type { VNode } from 'preact'
import type { DescribedStep } from '../../language/files.js'
import { Badge } from './controls.js'
import { StatusBadge, type StepStatus } from './status.js'

interface GraphProps {
  steps: readonly DescribedStep[]
  /** By a step's path with no indexes, as `statusByStep` gives. */
  statuses?: ReadonlyMap<string, StepStatus>
  onSelect?(step: DescribedStep): void
}

export function Graph(props: GraphProps): VNode {
  return (
    <div class="graph">
      <Steps {...props} />
    </div>
  )
}

function Steps({ steps, parallel, ...rest }: GraphProps & { parallel?: boolean }): VNode {
  return (
    <ol class={`plain ${parallel ? 'lanes' : 'sequence'}`}>
      {steps.map((step) => (
        <Step key={`${step.path}:${step.line}`} step={step} {...rest} />
      ))}
    </ol>
  )
}

function Step({ step, ...rest }: Omit<GraphProps, 'steps'> & { step: DescribedStep }): VNode {
  const { name, path, action, when, detail, worker, groups } = step
  const status = rest.statuses?.get(path)
  return (
    <li class={`step ${groups.length > 0 ? 'container' : ''}`} data-status={status}>
      <button type="button" class="step-head" onClick={() => rest.onSelect?.(step)}>
        <span class="step-title">
          <b>{name}</b> <span class={`step-action ${worker ? 'worker' : ''}`}>{action}</span>{' '}
          {worker?.tools === null && <Badge tone="warn">unconfined</Badge>} {status && <StatusBadge status={status} />}
        </span>
        {when && <code title={when}>if {when}</code>}
        {detail && <code title={detail}>{detail}</code>}
      </button>
      {groups.length > 0 && (
        <div class="groups">
          {groups.map(({ label, steps }) => (
            <div key={label} class={`group ${label}`}>
              {(label === 'then' || label === 'else') && <span class="group-label">{label}</span>}
              <Steps steps={steps} parallel={label === 'parallel'} {...rest} />
            </div>
          ))}
        </div>
      )}
    </li>
  )
}
