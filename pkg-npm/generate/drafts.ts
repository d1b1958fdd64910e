// Drafting a stage list or a `.loop` file from a description.

import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { checkFile } from '../check.js'
import type { Draft, StageList } from '../client/types.js'
import { lower } from '../server/lowering.js'
import { loadShapes } from '../server/shapes.js'
import { TEMPLATES } from '../server/templates.js'
import { loadTriggers } from '../server/triggers.js'
import { type DraftRequest, draft } from './rounds.js'

const STAGES_GUIDE = `Give the definition of a loop as one JSON object in one code block, with the fields of this example:

${JSON.stringify(TEMPLATES[0])}

Stages run in order in one directory, and each is shown what the earlier ones reported. The agent "plan" can only read \
files, and "build" can also edit them and run commands. An objective says what to do, and what to leave to later stages. \
The trigger is {"kind":"manual"} unless the request asks for {"kind":"interval","everyMs":N}, {"kind":"webhook"} or \
{"kind":"cron","expression":E}, which may have an IANA "timezone". Keep "maxRuns" small. Give "worktree" if a stage edits \
files, and "createPR" only if the request asks for a pull request.`

const FILE_GUIDE = `Give one .loop file in one code block, and name no other file with "loop:". Give each worker only \
the tools that it needs, and declare each var. This is the format:`

export async function draftStages(request: DraftRequest & { directory: string }): Promise<Draft> {
  const [shapes, nextTick] = await Promise.all([loadShapes(), loadTriggers()])
  const { accepted, costUsd } = await draft(request, STAGES_GUIDE, (text): StageList => {
    const { stages, ...definition } = shapes.definition(JSON.parse(text))
    if (!stages) throw new Error('give "stages", not "file"')
    const vars = nextTick(definition.trigger, Date.now()) === null ? undefined : (definition.vars ?? {})
    lower({ ...definition, stages }, { directory: request.directory, customActions: [], vars })
    return { ...definition, stages }
  })
  return { ...accepted, costUsd }
}

/** A warning goes back to the worker once, as some are what the request asks for. */
export function draftFile(
  request: DraftRequest,
): Promise<{ accepted: { text: string; report: string }; costUsd: number }> {
  const format = readFileSync(join(__dirname, 'SKILL.md'), 'utf8').replace(/^---\n.*?\n---\n/s, '')
  let drafts = 0
  return draft(request, `${FILE_GUIDE}\n${format}`, (text) => {
    const { ok, report } = checkFile('draft.loop', { text })
    if (!ok || (report && drafts++ === 0)) throw new Error(report)
    return { text, report }
  })
}
