// Gathers what the engine must know of the run and the machine before it can launch a worker.

import { readdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { sep } from 'node:path'
import { withEngine } from '../engine/engine.js'
import { ownCommand, workerDirectory, workerEnvironment } from '../fs/private-files.js'
import type { LaunchContext, WorkerJob } from '../generated/engine.js'
import { runsFoldersInRepo } from '../journal/runs-folder.js'
import type { WorkerHost } from './host.js'
import { type McpServerDef, type McpSpec, resolveMcpServers } from './mcp-registry.js'
import { type Caller, signInSources } from './sign-in.js'

/** The definitions of a job's servers, with each `${VAR}` expanded. The run learns the secrets in them. */
export function mcpServersOf(job: WorkerJob, host: WorkerHost, env?: Caller['env']): Record<string, McpServerDef> {
  if (!job.mcp) return {}
  const definitions = JSON.stringify(resolveMcpServers(job.mcp as McpSpec))
  const servers = JSON.parse(
    withEngine((engine) => engine.expandMcpServers(definitions, JSON.stringify(workerEnvironment(env)))),
  )
  host.secrets.learnAll(servers)
  return servers
}

/** As `launchContext`, with the files that say how the worker's program signs in. */
export async function programContext(
  job: WorkerJob,
  host: WorkerHost,
  privateDir: string,
  caller: Caller,
): Promise<LaunchContext> {
  const context = await launchContext(job, host, privateDir, caller.env)
  const projects = host.origin.startsWith(host.cwd + sep) ? [host.cwd, host.origin] : [host.origin]
  return { ...context, signIn: await signInSources(job.worker, projects, caller) }
}

export async function launchContext(
  job: WorkerJob,
  host: WorkerHost,
  privateDir: string,
  env?: Caller['env'],
): Promise<LaunchContext> {
  const cwd = workerDirectory(job.workdir, host)
  const mcpServers = mcpServersOf(job, host, env)
  const jpeg = job.screenshot ? await host.screenshot() : null
  return {
    ...host.runContext,
    chat: null,
    cwd,
    home: homedir(),
    runsFolders: host.runContext.sandbox ? [...new Set([cwd, '.'].flatMap(runsFoldersInRepo))] : [],
    isEmptyScratch: job.workdir === null && readdirSync(cwd).length === 0,
    mcpServers,
    browserUrl: host.browserUrl,
    screenshot: jpeg?.length ? Buffer.from(jpeg).toString('base64') : null,
    privateDir,
    mcpBridge: ownCommand('mcp-bridge'),
  }
}
