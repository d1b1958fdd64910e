import type { VNode } from 'preact'
import type { FileDiagnostic, QuickFix } from '../../entries/browser.js'
import { Badge, Button } from '../shared/controls.js'

const MAX_SHOWN = 200

interface ProblemsProps {
  problems: FileDiagnostic[]
  /** Of the file in the editor. */
  path: string
  onGo(problem: FileDiagnostic): void
  onFix(fix: QuickFix): void
}

export function Problems({ problems, path, onGo, onFix }: ProblemsProps): VNode {
  const count = (severity: FileDiagnostic['severity']): VNode | false => {
    const { length } = problems.filter((problem) => problem.severity === severity)
    const text = `${length} ${severity}${length === 1 ? '' : 's'}`
    return length > 0 && <Badge tone={severity === 'error' ? 'bad' : 'warn'}>{text}</Badge>
  }
  return (
    <section class="pane problems" aria-label="Problems">
      <div class="pane-bar">
        <h2>Problems</h2>
        <span role="status">
          {count('error')} {count('warning')} {problems.length === 0 && <Badge tone="good">No problems</Badge>}
        </span>
      </div>
      <ul class="pane-body plain">
        {problems.length === 0 && (
          <li class="empty">
            They appear as you type. <kbd>F8</kbd> goes to the next, and <kbd>Ctrl .</kbd> applies its fix.
          </li>
        )}
        {problems.slice(0, MAX_SHOWN).map((problem, index) => {
          const { file, code, severity, message, range, fix } = problem
          const own = file === path
          return (
            <li key={index} class="problem">
              <button type="button" class="row" disabled={!own} onClick={() => onGo(problem)}>
                <Badge tone={severity === 'error' ? 'bad' : 'warn'}>{severity}</Badge>{' '}
                <span>
                  {message}{' '}
                  <code class="muted">{`${code} ${own ? '' : `${file}:`}${range.start.line}:${range.start.column}`}</code>
                </span>
              </button>
              {own && fix && (
                <Button kind="small" onClick={() => onFix(fix)}>
                  {fix.title}
                </Button>
              )}
            </li>
          )
        })}
        {problems.length > MAX_SHOWN && <li class="empty">And {problems.length - MAX_SHOWN} more.</li>}
      </ul>
    </section>
  )
}
