// Putting the server together, in the current directory.

import { mkdirSync, realpathSync, rmSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { replaceFile } from '../../js-shims/fs/files.js'
import { LockedDirectory } from '../../js-shims/process/lock.js'
import { errorMessage } from '../../js-shims/util/values.js'
import { tokenFile } from '../client/credentials.js'
import { createApp } from './app.js'
import type { CustomActions } from './attempt.js'
import { CliRuns } from './cli-runs.js'
import { Database, SERVER_FOLDER } from './database.js'
import { EventStreams } from './events.js'
import { RunHistory } from './history.js'
import { listen } from './listen.js'
import { Loops } from './loops.js'
import { Runner } from './runner.js'
import { Schedule } from './schedule.js'
import { loadSchemas } from './schemas.js'
import { hashOf, newSecret, Tokens } from './tokens.js'
import { loadTriggers } from './triggers.js'

/** The clock is read at least this often, as timers stop while a machine sleeps and ignore changes to its clock. */
const LONGEST_POLL_MS = 1000

export interface ServerOptions {
  host: string
  port: number
  hostNames: string[]
  concurrency: number
  actions: CustomActions
}

export interface Server {
  url: string
  /** It is accepted for as long as this server runs. */
  token: string
  stop(): Promise<void>
}

export async function startServer({ host, port, hostNames, concurrency, actions }: ServerOptions): Promise<Server> {
  const [home, database, lock] = [realpathSync('.'), await Database.open(), new LockedDirectory(resolve(SERVER_FOLDER))]
  const owner = await lock.lock()
  if (owner) throw new Error(`process ${owner} is serving ${home} already`)

  const [events, tokens, token] = [new EventStreams(), new Tokens(database), newSecret()]
  const [loops, history] = [new Loops(database, events, await loadTriggers()), new RunHistory(database, events)]
  const [cliRuns, schedule] = [new CliRuns(database, history), new Schedule(database, loops, history)]
  const runner = new Runner({ loops, history, events, actions, concurrency })
  for (const directory of [home, ...loops.directories()]) cliRuns.follow(directory)

  let timer: NodeJS.Timeout | undefined
  let isStopping = false
  function poll(): void {
    if (isStopping) return
    let isBehind = false
    // `history.open()` is called for its effect: it updates the rows of runs that the CLI has changed.
    for (const task of [
      () => {
        isBehind = cliRuns.catchUp()
      },
      () => history.open(),
      () => schedule.tick(),
      () => runner.dispatch(),
    ]) {
      try {
        task()
      } catch (error) {
        console.error(`error: ${errorMessage(error)}`)
      }
    }
    const wait = isBehind ? 0 : loops.nextDue() - Date.now()
    clearTimeout(timer)
    timer = setTimeout(poll, wait > -LONGEST_POLL_MS ? Math.min(wait, LONGEST_POLL_MS) : LONGEST_POLL_MS)
  }

  const accepts = (given: string): boolean => hashOf(given) === hashOf(token) || tokens.accepts(given)
  const services = { home, loops, history, cliRuns, schedule, runner, events, actions, accepts }
  const app = await createApp({ ...services, schemas: await loadSchemas() }, hostNames, poll)
  const listening = await listen(app, host, port)
  const file = tokenFile(listening.port)
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
  replaceFile(file, token)
  poll()

  async function stop(): Promise<void> {
    rmSync(file, { force: true })
    listening.close()
    isStopping = true
    clearTimeout(timer)
    cliRuns.close()
    await runner.stop()
    database.close()
    lock.unlock()
  }
  return { url: listening.url, token, stop }
}
