// Drafting a `.loop` file from a description.

import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { checkFile } from '../language/check.js'
import { type DraftRequest, draft } from './rounds.js'

const FILE_GUIDE = `Give one .loop file in one code block, and name no other file with "loop:". Give each worker only \
the tools that it needs, and declare each var. This is the format:`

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
