// Drafting a stage list from a description.

import type { Draft, StageList } from '../client/types.js'
import { type DraftRequest, draft } from '../generate/rounds.js'
import { checkBranch, lower } from './lowering.js'
import { loadSchemas } from './schemas.js'
import { TEMPLATES } from './templates.js'
import { loadTriggers } from './triggers.js'

const STAGES_GUIDE = `Give the definition of a loop as one JSON object in one code block, with the fields of this example:

${JSON.stringify(TEMPLATES[0])}

Stages run in order in one directory, and each is shown what the earlier ones reported. The agent "plan" can only read \
files, and "build" can also edit them and run commands. An objective says what to do, and what to leave to later stages. \
The trigger is {"kind":"manual"} unless the request asks for {"kind":"interval","everyMs":N}, {"kind":"webhook"} or \
{"kind":"cron","expression":E}, which may have an IANA "timezone". Keep "maxRuns" small. Give "worktree" if a stage edits \
files, and "createPR" only if the request asks for a pull request.`

export async function draftStages(request: DraftRequest & { directory: string }): Promise<Draft> {
  const [schemas, nextTick] = await Promise.all([loadSchemas(), loadTriggers()])
  const { accepted, costUsd } = await draft(request, STAGES_GUIDE, async (text): Promise<StageList> => {
    const { stages, ...definition } = schemas.definition(JSON.parse(text))
    if (!stages) throw new Error('give "stages", not "file"')
    const vars = nextTick(definition.trigger, Date.now()) === null ? undefined : (definition.vars ?? {})
    await checkBranch(definition, request.directory)
    lower({ ...definition, stages }, { directory: request.directory, customActions: [], vars })
    return { ...definition, stages }
  })
  return { ...accepted, costUsd }
}
