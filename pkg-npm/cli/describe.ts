import { readLoopText } from '../../js-shims/fs/loop-text.js'
import { checkFile } from '../language/check.js'
import { type DescribedStep, describeLoop, graphLoop, type LoopDescription } from '../language/files.js'
import { oneLine, type Paint, painter, usesColor } from '../runtime/progress/format.js'
import { ACTIONS_OPTION, importActions } from './actions.js'
import { type Command, command, EXIT } from './command.js'

export const describe: Command = command({
  summary: 'Say what a loop needs, what each step may do, and how many agent calls it can make',
  operands: 'FILE',
  options: { json: { type: 'boolean', help: 'Print it as JSON' }, actions: ACTIONS_OPTION },
  run: ([path = ''], { json, actions }) =>
    printIfValid(path, actions, (text, customActions) => {
      const description = describeLoop(text, readLoopText, { path, customActions })
      return json ? JSON.stringify(description, null, 2) : inWords(description, painter(process.stdout))
    }),
})

export const graph: Command = command({
  summary: 'Print a loop as a Mermaid flowchart',
  operands: 'FILE',
  options: { actions: ACTIONS_OPTION },
  run: ([path = ''], { actions }) =>
    printIfValid(path, actions, (text, customActions) =>
      graphLoop(text, readLoopText, { path, customActions }).trimEnd(),
    ),
})

/** What is said of a file with errors would not be true of any run. */
async function printIfValid(
  path: string,
  actions: string | undefined,
  answer: (text: string, customActions: string[]) => string,
): Promise<number> {
  const [text, customActions] = [readLoopText(path), Object.keys(await importActions(actions))]
  const { ok, report } = checkFile(path, { text, customActions, temporal: true, color: usesColor(process.stderr) })
  if (report) console.error(report)
  if (ok) console.log(answer(text, customActions))
  return ok ? EXIT.done : EXIT.failed
}

function inWords(it: LoopDescription, paint: Paint): string {
  const vars = [
    ...Object.entries(it.inputs).map(([name, value]) => (value === '' ? name : `${name} = ${oneLine(value, 40)}`)),
    ...it.referencedVars.map((name) => `${name} (required)`),
  ]
  const { maxAgentCalls: most, agentCallsFormula: formula } = it
  const calls =
    most === null ? `depends on the run: ${formula}` : `at most ${most}${formula === `${most}` ? '' : `: ${formula}`}`
  const facts = {
    Mode: it.mode,
    Vars: vars.join(', '),
    Browser: it.needsBrowser ? it.browserMode : '',
    Files: it.reachableDeps.join(', '),
    'Agent calls': calls,
  }
  const rows = Object.entries(facts).flatMap(([name, fact]) => (fact ? `${name.padEnd(12)} ${oneLine(fact, 600)}` : []))
  return [paint('bold', oneLine(it.name, 100)), ...rows, '', ...stepLines(it.steps, '', paint)].join('\n')
}

function stepLines(steps: DescribedStep[], indent: string, paint: Paint): string[] {
  return steps.flatMap(({ name, action, detail, when, worker, groups, maxAgentCalls: calls }) => {
    const notes = [worker?.model, detail, when && `if ${when}`, calls !== null && calls > 1 && `up to ${calls} calls`]
    const note = notes.flatMap((text) => (text ? ` · ${oneLine(text, 60)}` : [])).join('')
    const isUnconfined = worker?.tools === null && !worker.textOnly
    return [
      `${indent}${paint('bold', oneLine(name, 100))}  ${paint('dim', oneLine(action, 100) + note)}`,
      ...(worker
        ? [`${indent}  ${paint(isUnconfined ? 'yellow' : 'cyan', `may use: ${oneLine(worker.summary, Infinity)}`)}`]
        : []),
      ...groups.flatMap(({ label, steps }) => [
        ...(label === 'else' ? [`${indent}${paint('dim', 'else')}`] : []),
        ...stepLines(steps, `${indent}  `, paint),
      ]),
    ]
  })
}
