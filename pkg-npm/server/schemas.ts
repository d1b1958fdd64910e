// The schemas of request bodies. An unknown field is refused, as it may be a misspelt limit.

import type { ZodType } from 'zod'
import { isMap } from '../../js-shims/util/values.js'
import type { LoopDefinition } from '../client/types.js'
import { HttpError } from './errors.js'

const HOUR_MS = 3_600_000
const LONGEST_MS = 10 * 366 * 24 * HOUR_MS

/** Fields that the server adds to a definition. A client may send back what it has read, so they are ignored. */
const DERIVED = ['id', 'directory', 'runCount', 'nextRunAt', 'lastRun', 'createdAt', 'updatedAt', 'secret', 'costUsd']

type RequestParser<Data> = (body: unknown) => Data

export interface RequestSchemas {
  definition: RequestParser<LoopDefinition & { enabled?: boolean }>
  run: RequestParser<{ sessionID?: string; vars?: Record<string, unknown> }>
  approval: RequestParser<{ key?: string; reject?: boolean }>
  description: RequestParser<{ description: string; model?: string }>
  page: RequestParser<{ limit: number; before?: string }>
  span: RequestParser<{ days: number }>
}

export async function loadSchemas(): Promise<RequestSchemas> {
  const { z } = await import('zod')
  const object = <Fields extends Record<string, ZodType>>(fields: Fields) =>
    z.strictObject(fields, {
      error: (issue) =>
        issue.code === 'unrecognized_keys'
          ? `unknown field ${JSON.stringify(issue.keys[0])}. The fields are ${Object.keys(fields).join(', ')}`
          : undefined,
    })
  const parser =
    <Data>(schema: ZodType<Data>): RequestParser<Data> =>
    (body) => {
      const { data, error } = schema.safeParse(body)
      if (!error) return data
      const lines = error.issues
        .slice(0, 20)
        .map(({ path, message }) => `${z.core.toDotPath(path) || 'the body'}: ${message}`)
      throw new HttpError(400, lines.join('\n'))
    }

  const text = z.string().regex(/\S/, 'must not be empty')
  const line = text.max(200).regex(/^[^\p{Cc}\p{Cs}]*$/u, 'must be one line of text')
  const path = text.regex(/^[^\0]*$/, 'must be a path')
  const count = z.int().min(1)
  const vars = z.custom<Record<string, unknown>>(isMap, 'must be an object').optional()
  const stage = object({
    name: line,
    agent: line,
    objective: text,
    model: line.optional(),
    tokenBudget: count.optional(),
  })
  const trigger = z.discriminatedUnion(
    'kind',
    [
      object({ kind: z.literal('manual') }),
      object({ kind: z.literal('interval'), everyMs: z.int().min(100).max(LONGEST_MS) }),
      object({
        kind: z.literal('cron'),
        expression: line,
        timezone: line.default(Intl.DateTimeFormat().resolvedOptions().timeZone),
      }),
      object({ kind: z.literal('webhook') }),
    ],
    'must be an object whose kind is manual, interval, cron or webhook',
  )
  const worktree = object({ name: line.optional(), branch: line.optional(), directory: path.optional() })
  const definition = object({
    name: line,
    description: z.string().optional(),
    stages: z.array(stage).min(1).max(100).optional(),
    file: path.optional(),
    vars,
    model: line.optional(),
    trigger: trigger.default({ kind: 'manual' }),
    maxRuns: count.optional(),
    timeoutMs: count.max(LONGEST_MS).default(HOUR_MS),
    maxCost: z.number().positive().optional(),
    worktree: z.union([z.boolean(), worktree], 'must be true, false or {name, branch, directory}').optional(),
    createPR: z.boolean().optional(),
    sandbox: z.boolean().optional(),
    enabled: z.boolean().optional(),
  })
    .refine((it) => !it.stages !== !it.file, 'needs either "stages" or "file"')
    .refine((it) => !(it.file && it.model), '"model" is for stages. A file names its own')
    .refine((it) => !(it.createPR && it.worktree === false), '"createPR" needs a worktree')
  const withoutDerived = (body: unknown): unknown =>
    isMap(body)
      ? Object.fromEntries(Object.entries(body).filter(([field, value]) => value !== null && !DERIVED.includes(field)))
      : body

  return {
    definition: parser(z.preprocess(withoutDerived, definition)),
    run: parser(object({ sessionID: z.guid('must be the id of a claude session').optional(), vars })),
    approval: parser(object({ key: z.string().optional(), reject: z.boolean().optional() })),
    description: parser(object({ description: text.max(100_000), model: line.optional() })),
    page: parser(object({ limit: z.coerce.number().int().min(1).max(1000).default(20), before: line.optional() })),
    span: parser(object({ days: z.coerce.number().positive().max(366).default(30) })),
  }
}
