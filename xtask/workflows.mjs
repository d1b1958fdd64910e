// Bundles the code that runs inside Temporal's workflow sandbox, which is much like a browser.

import { createHash } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'esbuild'
import { browserOptions, twins } from './bundle.mjs'

const UNSTAMPED = 'the build that has no stamp yet'

/**
 * A run's code also holds what only a run on this machine reaches, such as checkpoints and asking on a terminal.
 * @type {import('esbuild').Plugin}
 */
const withoutNode = {
  name: 'without-node',
  setup(build) {
    build.onResolve({ filter: /^node:/ }, ({ path }) => ({ path, namespace: 'absent' }))
    build.onLoad({ filter: /./, namespace: 'absent' }, () => ({ contents: 'module.exports = {}' }))
  },
}

/** @param {string} name */
async function bundleWorkflow(name) {
  const { outputFiles = [] } = await build({
    ...browserOptions,
    entryPoints: [`pkg-npm/temporal/workflow/${name}.ts`],
    format: 'cjs',
    // Temporal knows a workflow by its function's name.
    keepNames: true,
    external: ['@temporalio/workflow'],
    inject: ['pkg-npm/temporal/workflow/globals.ts'],
    define: { BUILD: JSON.stringify(UNSTAMPED) },
    plugins: [twins('workflow'), twins('web'), withoutNode],
    write: false,
  })
  return outputFiles[0]?.text ?? ''
}

/**
 * The two workflows run in separate threads, and only a segment needs the engine.
 * @param {string} dist
 */
export async function bundleWorkflows(dist) {
  const [run, segment] = [await bundleWorkflow('run'), await bundleWorkflow('segment')]
  const stamp = createHash('sha256').update(segment).digest('hex').slice(0, 12)
  writeFileSync(join(dist, 'run-workflow.cjs'), run.replaceAll(UNSTAMPED, stamp))
  writeFileSync(join(dist, 'segment-workflow.cjs'), segment.replaceAll(UNSTAMPED, stamp))
  // A worker reads it here, to poll the queue of its own build.
  writeFileSync(join(dist, 'workflows.build'), stamp)
}
