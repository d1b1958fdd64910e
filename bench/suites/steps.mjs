// The engine's own cost for a step that does nothing.

import { Annotation, END, START, StateGraph } from '@langchain/langgraph'
import { createStep, createWorkflow } from '@mastra/core/workflows'
import { z } from 'zod'
import { Loop, loadLoop } from '../../pkg-npm/dist/index.js'
import { completed, loopFile, microseconds, report } from '../measure.mjs'

/** @param {number} count */
function jsSteps(count) {
  const loop = new Loop('bench')
  for (let n = 0; n < count; n++) loop.step(`s${n}`, async (ctx) => ctx.set('last', n))
  return microseconds(count, count > 1000 ? 3 : 25, async () => completed(await loop.run({ quiet: true })))
}

/** @param {number} count */
function fileSteps(count) {
  const steps = Array.from({ length: count }, (_, n) => `## s${n}\naction: set-variable\nkey: k\nvalue: v${n}`)
  const file = loopFile('steps', steps.join('\n\n'))
  return microseconds(count, count > 1000 ? 3 : 25, async () => completed(await loadLoop(file).run({ quiet: true })))
}

/** @param {number} count */
function mastraSteps(count) {
  const schemas = { inputSchema: z.any(), outputSchema: z.any() }
  const workflow = createWorkflow({ id: 'bench', ...schemas })
  for (let n = 0; n < count; n++) workflow.then(createStep({ id: `s${n}`, ...schemas, execute: async () => n }))
  workflow.commit()
  return microseconds(count, 5, async () => {
    const { status } = await (await workflow.createRun()).start({ inputData: 0 })
    if (status !== 'success') throw new Error(`Mastra's run is ${status}`)
  })
}

/** @param {number} count */
function langGraphSteps(count) {
  /** @type {any} */
  const graph = new StateGraph(Annotation.Root({ last: Annotation }))
  for (let n = 0; n < count; n++)
    graph.addNode(`s${n}`, async () => ({ last: n })).addEdge(n ? `s${n - 1}` : START, `s${n}`)
  const compiled = graph.addEdge(`s${count - 1}`, END).compile()
  return microseconds(count, 2, async () => {
    const { last } = await compiled.invoke({}, { recursionLimit: count + 1 })
    if (last !== count - 1) throw new Error(`LangGraph stopped at ${last}`)
  })
}

const [few, many] = [await jsSteps(1000), await jsSteps(100_000)]
const [fewInFile, manyInFile] = [await fileSteps(1000), await fileSteps(100_000)]
const mastra = await mastraSteps(1000)
const flat = { unit: 'µs', against: 'of 1,000', most: 1.5 }
report({ work: 'A JS step, of 1,000', unit: 'µs', ours: few, against: 'Mastra', theirs: mastra, most: 0.1 })
report({ work: 'The same', unit: 'µs', ours: few, against: 'LangGraph', theirs: await langGraphSteps(1000), most: 0.5 })
report({ work: 'A JS step, of 100,000', ours: many, theirs: few, ...flat })
report({ work: 'Load and run a file step, of 100,000', ours: manyInFile, theirs: fewInFile, ...flat })
