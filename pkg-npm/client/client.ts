// `loop-sdk/client`: the API of `loop-sdk serve`.

import { errorMessage } from '../../js-shims/util/values.js'
import { defaultToken } from './credentials.js'
import type {
  Approval,
  Draft,
  HourlyCost,
  LoopInput,
  Result,
  Run,
  RunDetail,
  ScheduledLoop,
  ServerEvent,
  StageList,
} from './types.js'

export type * from './types.js'

export interface ClientOptions {
  /** Default: `http://127.0.0.1:4096`. */
  baseUrl?: string
  /** The project, as an absolute path on the server's machine. Without it, lists span every project. */
  directory?: string
  /** Default: `LOOP_SDK_TOKEN`, or else that of a server on this machine. */
  token?: string
}

type AsyncResult<Data> = Promise<Result<Data>>
type Id = { id: string }
type RunId = { runID: string }
/** `before` is the id of the last run of the previous page. */
type Page = { limit?: number; before?: string }

export interface LoopClient {
  /** Saves a definition under its name. The loop keeps its id, history and run count. */
  upsert(definition: LoopInput): AsyncResult<ScheduledLoop>
  /** Changes only the fields that are given. Null removes one. */
  update(change: Id & { [Field in keyof LoopInput]?: LoopInput[Field] | null }): AsyncResult<ScheduledLoop>
  get(which: Id): AsyncResult<ScheduledLoop>
  list(): AsyncResult<ScheduledLoop[]>
  /** Aborts its runs too. Its history stays. */
  delete(which: Id): AsyncResult<true>
  /** Queues a run, also while the loop is paused, and does not wait for it. */
  run(request: Id & { sessionID?: string; vars?: Record<string, unknown> }): AsyncResult<Run>
  /** Cancels the runs that are going, queued or at a gate, and waits until they have stopped. */
  abort(which: Id): AsyncResult<Run[]>
  pause(which: Id): AsyncResult<ScheduledLoop>
  resume(which: Id): AsyncResult<ScheduledLoop>
  toggle(which: Id): AsyncResult<ScheduledLoop>
  /** Replaces a webhook's secret. */
  newSecret(which: Id): AsyncResult<ScheduledLoop>
  runs(which: Id & Page): AsyncResult<Run[]>
  recentRuns(page?: Page): AsyncResult<Run[]>
  costs(span?: { days?: number }): AsyncResult<HourlyCost[]>
  getRun(which: RunId): AsyncResult<RunDetail>
  abortRun(which: RunId): AsyncResult<Run>
  /** Goes on with a run that stopped, reusing its finished steps. */
  resumeRun(which: RunId): AsyncResult<Run>
  approvals(): AsyncResult<Approval[]>
  /** `key` is needed if the run waits at several gates. */
  approve(answer: RunId & { key?: string; reject?: boolean }): AsyncResult<Run>
  /** Drafts a definition, and saves nothing. */
  generate(request: { description: string; model?: string }): AsyncResult<Draft>
  templates(): AsyncResult<StageList[]>
  /** The iterator ends when the server goes, the token is revoked or the signal aborts. */
  events(options?: { signal?: AbortSignal }): AsyncResult<AsyncIterable<ServerEvent>>
}

/** No call rejects: each gives either `data` or `error`. */
export function createClient(options: ClientOptions = {}): { loop: LoopClient } {
  const { baseUrl = 'http://127.0.0.1:4096', directory } = options

  async function send<Data>(path: string, init: () => RequestInit, read: (it: Response) => unknown): AsyncResult<Data> {
    try {
      const url = new URL(`${baseUrl.replace(/\/+$/, '')}/loop${path}`)
      const token = (options.token || defaultToken(url))?.trim()
      const headers = {
        'content-type': 'application/json',
        ...(token && { authorization: `Bearer ${token}` }),
        ...(directory && { 'x-loop-directory': encodeURIComponent(directory) }),
      }
      const response = await fetch(url, { ...init(), headers, redirect: 'error' })
      if (response.ok) return { data: (await read(response)) as Data, error: undefined }
      const error = await response.json().catch(() => undefined)
      if (!error?.data?.message) throw new Error(`it answered with HTTP ${response.status}`)
      return { data: undefined, error }
    } catch (error) {
      const message = `cannot reach \`loop-sdk serve\` at ${baseUrl}: ${errorMessage((error as Error).cause ?? error)}`
      return { data: undefined, error: { name: 'Unreachable', data: { message } } }
    }
  }
  const call = <Data>(method: string, path: string, body?: object): AsyncResult<Data> =>
    send(
      path,
      () => ({ method, body: JSON.stringify(body) }),
      (response) => response.json(),
    )
  const at = (id: string, rest = ''): string => `/${encodeURIComponent(id)}${rest}`
  const query = (fields: object = {}): string =>
    `?${new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== undefined))}`

  const loop: LoopClient = {
    upsert: (definition) => call('PUT', '', definition),
    update: ({ id, ...change }) => call('POST', at(id), change),
    get: ({ id }) => call('GET', at(id)),
    list: () => call('GET', ''),
    delete: ({ id }) => call('DELETE', at(id)),
    run: ({ id, ...request }) => call('POST', at(id, '/run'), request),
    abort: ({ id }) => call('POST', at(id, '/abort')),
    pause: ({ id }) => call('POST', at(id, '/pause')),
    resume: ({ id }) => call('POST', at(id, '/resume')),
    toggle: ({ id }) => call('POST', at(id, '/toggle')),
    newSecret: ({ id }) => call('POST', at(id, '/secret')),
    runs: ({ id, ...page }) => call('GET', at(id, `/runs${query(page)}`)),
    recentRuns: (page) => call('GET', `/runs/recent${query(page)}`),
    costs: (span) => call('GET', `/runs/costs${query(span)}`),
    getRun: ({ runID }) => call('GET', `/runs${at(runID)}`),
    abortRun: ({ runID }) => call('POST', `/runs${at(runID, '/abort')}`),
    resumeRun: ({ runID }) => call('POST', `/runs${at(runID, '/resume')}`),
    approvals: () => call('GET', '/approvals'),
    approve: ({ runID, ...answer }) => call('POST', `/runs${at(runID, '/approve')}`, answer),
    generate: (request) => call('POST', '/generate', request),
    templates: () => call('GET', '/templates'),
    events: ({ signal } = {}) => send('/events', () => ({ signal }), readEvents),
  }
  return { loop }
}

async function* readEvents({ body }: Response): AsyncGenerator<ServerEvent> {
  const { EventSourceParserStream } = await import('eventsource-parser/stream')
  const reader = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader()
  try {
    for (;;) {
      const message = (await reader?.read().catch(() => undefined))?.value
      if (!message) return
      yield JSON.parse(message.data)
    }
  } finally {
    await reader?.cancel().catch(() => {})
  }
}
