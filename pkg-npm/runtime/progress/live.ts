// Progress on a terminal: what is running now, redrawn in place under the lines that stay.

import { dollars, duration, oneLine, painter } from './format.js'
import { type Events, printResults } from './plain.js'
import { Region } from './region.js'

const FRAME_MS = 100
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'

/** A step or an item that has started and not ended. */
interface Task {
  readonly label: string
  readonly started: number
  readonly children: Set<Task>
  readonly parent?: Task
  items?: { done: number; failed: number; total: number }
  activity?: string
}

/** Shows a run's progress until the returned function is called. */
export function showLive(events: Events): () => void {
  const paint = painter(process.stdout)
  const root: Task = { label: '', started: Date.now(), children: new Set() }
  const tasks = new Map<string, Task>()
  let [position, cost] = ['', 0]

  const begin = (path: string, label: string): Task => {
    const parent = tasks.get(path.slice(0, -label.length).replace(/\/$/, '')) ?? root
    const task: Task = { label, started: Date.now(), children: new Set(), parent }
    parent.children.add(task)
    tasks.set(path, task)
    return parent
  }
  const end = ({ path }: { path: string }): Task | undefined => {
    const task = tasks.get(path)
    task?.parent?.children.delete(task)
    tasks.delete(path)
    return task?.parent
  }

  printResults(events)
  events.on('step:start', ({ index, total }) => {
    position = `step ${index + 1}/${total}`
  })
  for (const level of ['step', 'substep'] as const) {
    events.on(`${level}:start`, ({ path, step }) => begin(path, step))
    for (const phase of ['complete', 'error', 'skip'] as const) events.on(`${level}:${phase}`, end)
  }
  events.on('item:start', ({ path, index, total }) => {
    const each = begin(path, `[${index}]`)
    if (index === 0) each.items = { done: 0, failed: 0, total }
  })
  for (const [event, tally] of [
    ['item:complete', 'done'],
    ['item:error', 'failed'],
  ] as const) {
    events.on(event, (item) => {
      const items = end(item)?.items
      if (items) items[tally]++
    })
  }
  events.on('usage', ({ costUsd }) => {
    cost += costUsd
  })
  events.on('agent', ({ path, kind, tool, detail = '', text = '' }) => {
    const task = tasks.get(path)
    if (task && kind === 'tool_use') task.activity = oneLine(`${tool} ${detail}`, 200)
    if (task && kind === 'text') task.activity = oneLine(text, 200)
  })

  /** A task with one child shares its line, so that an item and its current step read as one. */
  const lines = (task: Task, indent: string, prefix = ''): string[] => {
    const label = prefix + oneLine(task.label, 80)
    const [only] = task.children
    if (only && task.children.size === 1 && task.parent?.items && !task.items) return lines(only, indent, `${label} `)
    const parts = [`${indent}${paint('cyan', SPINNER.charAt((Date.now() / FRAME_MS) % SPINNER.length))} ${label}`]
    if (task.items) parts.push(`${task.items.done + task.items.failed}/${task.items.total}`)
    if (task.items?.failed) parts.push(paint('red', `${task.items.failed} failed`))
    parts.push(paint('dim', `${duration(Date.now() - task.started)} ${task.activity ?? ''}`))
    return [parts.join(' '), ...[...task.children].flatMap((child) => lines(child, `${indent}  `))]
  }

  const region = new Region(process.stdout, [process.stdout, process.stderr])
  const timer = setInterval(() => {
    const footer = [position, duration(Date.now() - root.started), ...(cost > 0 ? [dollars(cost)] : [])]
    region.draw(
      [...root.children].flatMap((task) => lines(task, '')),
      paint('dim', footer.join(' · ')),
    )
  }, FRAME_MS).unref()
  return () => {
    clearInterval(timer)
    region.close()
  }
}
