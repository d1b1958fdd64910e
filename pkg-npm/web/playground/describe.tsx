import type { VNode } from 'preact'
import type { DescribedStep, LoopDescription, Permissions as WorkerPermissions } from '../../entries/browser.js'
import { Badge } from '../shared/controls.js'

const flatten = (steps: DescribedStep[]): DescribedStep[] =>
  steps.flatMap((step) => [step, ...step.groups.flatMap((group) => flatten(group.steps))])

const calls = (most: number | null): string => most?.toLocaleString('en') ?? 'No fixed limit'

export function Describe({ description }: { description: LoopDescription }): VNode {
  const { mode, needsBrowser, referencedVars, maxAgentCalls, agentCallsFormula, steps } = description
  return (
    <>
      <dl class="facts">
        <div class="wide">
          <dt>Most agent calls</dt>
          <dd>
            <b>{calls(maxAgentCalls)}</b>{' '}
            {agentCallsFormula !== String(maxAgentCalls) && <code class="muted">{agentCallsFormula}</code>}
          </dd>
        </div>
        <div>
          <dt>Mode</dt>
          <dd>{mode}</dd>
        </div>
        <div>
          <dt>Browser</dt>
          <dd>{needsBrowser ? 'needed' : 'not needed'}</dd>
        </div>
        <div>
          <dt>Needs vars</dt>
          <dd>{referencedVars.join(', ') || 'none'}</dd>
        </div>
      </dl>
      <table class="table">
        <thead>
          <tr>
            <th>Step</th>
            <th>Runs</th>
            <th>May use</th>
            <th>Calls</th>
          </tr>
        </thead>
        <tbody>
          {flatten(steps).map(({ path, line, action, worker, maxAgentCalls }) => (
            <tr key={`${path}:${line}`}>
              <th scope="row">{path}</th>
              <td>{worker ? [worker.kind, worker.model].filter(Boolean).join(', ') : action}</td>
              <td>
                {worker && <Permissions {...worker} />}
                {action === 'shell' && <Badge tone="warn">your shell</Badge>}
              </td>
              <td>{maxAgentCalls === 0 ? '' : calls(maxAgentCalls)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  )
}

function Permissions({ tools, mcp, browser, workdir, worktree, textOnly, summary }: WorkerPermissions): VNode {
  if (textOnly) return <span class="muted">{summary}</span>
  const granted = [...(tools ?? []), ...mcp.map((name) => `MCP ${name}`), ...(browser ? ['the browser'] : [])]
  return (
    <div class="permissions">
      {tools === null && <Badge tone="bad">everything: permissions are skipped</Badge>}
      {tools?.length === 0 && <Badge>no tools</Badge>}
      {granted.map((name) => (
        <Badge key={name} tone="accent">
          {name}
        </Badge>
      ))}
      <span class="muted">
        in {workdir === null ? 'a scratch directory' : <code>{workdir}</code>}
        {worktree && ', in a worktree'}
      </span>
    </div>
  )
}
