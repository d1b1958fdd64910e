// The API. docs/server.md lists the routes.

import { isDeepStrictEqual } from 'node:util'
import type { Hono, HonoRequest } from 'hono'
import { errorMessage } from '../../js-shims/util/values.js'
import type { ScheduledLoop } from '../client/types.js'
import type { CustomActions } from './attempt.js'
import type { CliRuns } from './cli-runs.js'
import { approvalsOf, detailOf } from './detail.js'
import { draftStages } from './draft-stages.js'
import { HttpError } from './errors.js'
import type { EventStreams } from './events.js'
import { bearer } from './guard.js'
import { journalOf, type RunHistory, toApiRun } from './history.js'
import { type Loops, type StoredLoop, toApiLoop } from './loops.js'
import { checkBranch, lower } from './lowering.js'
import { unmaskedVars } from './masked-vars.js'
import { bodyOf, directoryOf } from './request.js'
import type { Runner } from './runner.js'
import type { Schedule } from './schedule.js'
import type { RequestSchemas } from './schemas.js'
import { TEMPLATES } from './templates.js'

const DRAFTS_AT_ONCE = 2

export interface Services {
  /** The project of a request that names none. */
  home: string
  loops: Loops
  history: RunHistory
  cliRuns: CliRuns
  schedule: Schedule
  runner: Runner
  events: EventStreams
  schemas: RequestSchemas
  actions: CustomActions
  accepts(token: string): boolean
}

export function runRoutes(app: Hono, { history, cliRuns, runner, schemas, events, accepts }: Services): void {
  app.use('/loop/:section{(?:runs|approvals)}/*', (c, next) => {
    const directory = directoryOf(c.req)
    if (directory) cliRuns.follow(directory)
    cliRuns.catchUp()
    return next()
  })
  app.get('/loop/runs/recent', (c) => {
    const { limit, before } = schemas.page(c.req.query())
    return c.json(history.page({ directory: directoryOf(c.req) }, limit, before).map(toApiRun))
  })
  app.get('/loop/runs/costs', (c) => c.json(history.costs(directoryOf(c.req), schemas.span(c.req.query()).days)))
  app.get('/loop/runs/:id', (c) => Response.json(detailOf(history.get(c.req.param('id')))))
  app.post('/loop/runs/:id/abort', async (c) => c.json(toApiRun(await runner.abort(history.get(c.req.param('id'))))))
  app.post('/loop/runs/:id/resume', (c) => c.json(toApiRun(runner.resume(history.get(c.req.param('id'))))))
  app.post('/loop/runs/:id/approve', async (c) => {
    const answer = schemas.approval(await bodyOf(c.req))
    const run = history.get(c.req.param('id'))
    const keys = approvalsOf(run).map(({ key }) => key)
    const key = answer.key ?? (keys.length === 1 ? keys[0] : undefined)
    if (keys.length === 0) throw new HttpError(400, 'the run waits for no approval')
    if (key === undefined || !keys.includes(key)) throw new HttpError(400, `key: must be one of ${keys.join(', ')}`)
    // Queue the run before saving the answer. After a crash in between, the gate asks again. In the other order, the
    // answer would be saved and the run never resumed.
    const queued = runner.answered(run)
    journalOf(run).directory.post(key, !answer.reject)
    return c.json(toApiRun(queued))
  })
  app.get('/loop/approvals', (c) => {
    const directory = directoryOf(c.req)
    const runs = history.open().filter((run) => run.directory === (directory ?? run.directory))
    return c.json(runs.flatMap((run) => approvalsOf(run)))
  })
  app.get('/loop/events', (c) => {
    const stream = events.stream(directoryOf(c.req), () => accepts(bearer(c.req)))
    return c.body(stream, 200, { 'content-type': 'text/event-stream' })
  })
}

export function draftRoutes(app: Hono, { home, schemas }: Services): void {
  let drafting = 0
  app.get('/loop/templates', (c) => c.json(TEMPLATES.map(schemas.definition)))
  app.post('/loop/generate', async (c) => {
    const request = { ...schemas.description(await bodyOf(c.req)), directory: directoryOf(c.req) ?? home }
    if (drafting >= DRAFTS_AT_ONCE) throw new HttpError(429, `the limit of ${DRAFTS_AT_ONCE} drafts at once is reached`)
    drafting++
    try {
      return c.json(await draftStages({ ...request, signal: c.req.raw.signal }))
    } catch (error) {
      throw new HttpError(500, errorMessage(error))
    } finally {
      drafting--
    }
  })
}

export function loopRoutes(app: Hono, services: Services): void {
  const { home, loops, history, cliRuns, schedule, runner, schemas, actions } = services
  const shown = (loop: StoredLoop): ScheduledLoop => {
    const last = history.latest(loop.id)
    return toApiLoop(loop, last ? toApiRun(last) : null)
  }
  const loopOf = (request: HonoRequest): StoredLoop => loops.get(request.param('id') ?? '')
  const abort = ({ id }: StoredLoop): Promise<unknown> =>
    Promise.all(history.open(id).map(async (run) => toApiRun(await runner.abort(run))))
  /** It must not await: a loop that it has read could be changed, run or deleted before it saves. */
  function define(body: unknown, directory: string, known?: StoredLoop): ScheduledLoop {
    const { enabled, ...definition } = schemas.definition(body)
    const old = known ?? loops.named(directory, definition.name)
    if (definition.vars) definition.vars = unmaskedVars(definition.vars, old?.definition.vars)
    const isTimed = ['interval', 'cron'].includes(definition.trigger.kind)
    const vars = isTimed ? (definition.vars ?? {}) : undefined
    const newVars = isDeepStrictEqual(definition.vars, known?.definition.vars) ? {} : definition.vars
    lower(definition, { directory, customActions: actions.names, vars, newVars })
    cliRuns.follow(directory)
    return shown(loops.define(directory, definition, enabled, old))
  }

  app.get('/loop', (c) => c.json(loops.list(directoryOf(c.req)).map(shown)))
  app.put('/loop', async (c) => {
    const [body, directory] = [await bodyOf(c.req), directoryOf(c.req) ?? home]
    await checkBranch(schemas.definition(body), directory)
    return c.json(define(body, directory))
  })
  app.get('/loop/:id', (c) => c.json(shown(loopOf(c.req))))
  app.post('/loop/:id', async (c) => {
    const [change, { definition, directory }] = [await bodyOf(c.req), loopOf(c.req)]
    await checkBranch(schemas.definition({ ...definition, ...change }), directory)
    // Read again, as it may have changed while git ran.
    const loop = loopOf(c.req)
    return c.json(define({ ...loop.definition, ...change }, loop.directory, loop))
  })
  app.delete('/loop/:id', async (c) => {
    const loop = loopOf(c.req)
    const aborted = abort(loop)
    loops.delete(loop)
    await aborted
    return c.json(true)
  })
  app.post('/loop/:id/run', async (c) => {
    const request = schemas.run(await bodyOf(c.req))
    const { definition, directory } = loopOf(c.req)
    if (request.vars) lower(definition, { directory, customActions: actions.names, newVars: request.vars })
    return c.json(toApiRun(schedule.request(c.req.param('id'), { ...request, trigger: 'manual' })))
  })
  app.post('/loop/:id/webhook', async (c) => {
    const delivery = c.req.header('idempotency-key') || c.req.header('x-github-delivery')
    const { id } = schedule.request(c.req.param('id'), { trigger: 'webhook', vars: await bodyOf(c.req), delivery })
    return c.json({ id }, 202)
  })
  app.post('/loop/:id/abort', async (c) => Response.json(await abort(loopOf(c.req))))
  app.post('/loop/:id/:switch{(?:pause|resume|toggle)}', (c) => {
    const [loop, action] = [loopOf(c.req), c.req.param('switch')]
    return c.json(shown(loops.save({ ...loop, enabled: action === 'toggle' ? !loop.enabled : action === 'resume' })))
  })
  app.post('/loop/:id/secret', (c) => c.json(shown(loops.withNewSecret(loopOf(c.req)))))
  app.get('/loop/:id/runs', (c) => {
    const { limit, before } = schemas.page(c.req.query())
    return c.json(history.page({ loopId: loopOf(c.req).id }, limit, before).map(toApiRun))
  })
}
