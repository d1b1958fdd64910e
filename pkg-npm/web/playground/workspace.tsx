// The page, for one open snippet.

import type { EditorView } from '@codemirror/view'
import type { VNode } from 'preact'
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import { span } from '../../editors/codemirror/options.js'
import { graphLoop, type LoopDescription, type QuickFix } from '../../entries/browser.js'
import { isFlowPath } from '../../language/source.js'
import { Badge, Button, Tabs } from '../shared/controls.js'
import { Graph } from '../shared/graph.js'
import { statusByStep } from '../shared/status.js'
import { analyse, optionsOf } from './analysis.js'
import { Describe } from './describe.js'
import { Editor, goTo } from './editor.js'
import { useMockRun } from './mock-run.js'
import { Problems } from './problems.js'
import { Inputs, Trace } from './run-panels.js'
import type { Snippet } from './share.js'

const TYPING_PAUSE_MS = 120

interface WorkspaceProps {
  snippet: Snippet
  onChange(change: Partial<Snippet>): void
  onCopy(what: string, text: string): void
}

/** Scrolls the element's pane alone. `scrollIntoView` would move the page too, and Stop from under the pointer. */
function reveal(element: Element | null | undefined): void {
  const pane = element?.closest('.pane-body')
  if (!element || !pane) return
  const [inner, outer] = [element.getBoundingClientRect(), pane.getBoundingClientRect()]
  if (inner.top < outer.top || inner.bottom > outer.bottom) pane.scrollBy(0, inner.top - outer.top - outer.height / 2)
}

export function Workspace({ snippet, onChange, onCopy }: WorkspaceProps): VNode {
  const view = useRef<EditorView>(null)
  const [analysis, setAnalysis] = useState(() => analyse(snippet))
  const [upper, setUpper] = useState<'Graph' | 'Describe'>('Graph')
  const [lower, setLower] = useState<'Run' | 'Mocks and vars'>('Run')
  const { run, start, stop, clear } = useMockRun()
  const statuses = useMemo(() => statusByStep(run?.visits.values() ?? []), [run])
  const { description, problems, stale } = analysis

  useEffect(() => {
    if (snippet === analysis.snippet) return
    const timer = setTimeout(() => setAnalysis(analyse(snippet, analysis)), TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [snippet, analysis])

  useEffect(() => {
    // A run that has ended is read from the top, where its error is.
    if (run?.status !== 'running') return reveal(document.querySelector('.failure, .visit'))
    reveal([...document.querySelectorAll('.step[data-status=running] > .step-head')].at(-1))
    reveal(document.querySelector('.visit:last-child'))
  }, [run])

  function play(dryRun: boolean): void {
    setUpper('Graph')
    setLower('Run')
    start(snippet, dryRun)
  }

  useLayoutEffect(() => {
    window.onkeydown = ({ key, ctrlKey, metaKey }) => {
      if (key === 'Enter' && (ctrlKey || metaKey)) play(false)
    }
  })

  const go = (line: number, column?: number): void => void (view.current && goTo(view.current, line, column))

  function fix({ range, text }: QuickFix): void {
    // Its offsets hold only for the text that was checked.
    if (view.current?.state.doc.toString() !== analysis.snippet.text) return
    view.current.dispatch({ changes: { ...span(range), insert: text }, userEvent: 'input.fix' })
    go(range.start.line, range.start.column)
  }

  function edit(text: string): void {
    // A run of other text would light up steps that it never ran.
    clear()
    onChange({ text })
  }

  /** The last good description stays in place while a line is half typed. */
  const described = (draw: (description: LoopDescription) => VNode): VNode => (
    <>
      {stale && <p class="stale-note">This {description ? 'updates' : 'appears'} once the errors are fixed.</p>}
      <div class="described" inert={stale}>
        {description && draw(description)}
      </div>
    </>
  )
  // The same elements are not drawn again, which keeps typing quick in a long loop.
  const panels = useMemo(
    () => ({
      Graph: described(({ steps }) => (
        <Graph steps={steps} statuses={statuses} onSelect={({ file, line }) => file === steps[0]?.file && go(line)} />
      )),
      Describe: described((description) => <Describe description={description} />),
    }),
    [analysis, statuses],
  )
  const running = run?.status === 'running'
  return (
    <main>
      <div class="column source">
        <section class="pane" aria-label="Editor">
          <div class="pane-bar">
            <h2>{snippet.path}</h2>
            <span class="keys muted" hidden={isFlowPath(snippet.path)}>
              <kbd>Ctrl Space</kbd> complete <kbd>F2</kbd> rename <kbd>F12</kbd> definition
            </span>
          </div>
          <Editor snippet={snippet} view={view} onChange={edit} />
        </section>
        <Problems
          problems={problems}
          path={snippet.path}
          onGo={({ range }) => go(range.start.line, range.start.column)}
          onFix={fix}
        />
      </div>
      <div class="column results">
        <Tabs label="What the loop does" selected={upper} onSelect={setUpper} panels={panels}>
          <Button
            kind="small"
            disabled={stale}
            onClick={() => onCopy('The Mermaid', graphLoop(analysis.snippet.text, snippet.files, optionsOf(snippet)))}
          >
            Copy Mermaid
          </Button>
        </Tabs>
        <Tabs
          label="Mock run"
          selected={lower}
          onSelect={setLower}
          panels={{ Run: <Trace run={run} />, 'Mocks and vars': <Inputs snippet={snippet} onChange={onChange} /> }}
        >
          <div class="actions">
            <span role="status">
              {run && (
                <Badge tone={running ? 'accent' : run.status === 'completed' ? 'good' : 'bad'}>{run.status}</Badge>
              )}
            </span>
            <Button kind="small" onClick={() => play(true)}>
              Dry run
            </Button>
            <Button kind="primary" onClick={running ? stop : () => play(false)}>
              {running ? 'Stop' : 'Run mocks'}
            </Button>
          </div>
        </Tabs>
      </div>
    </main>
  )
}
