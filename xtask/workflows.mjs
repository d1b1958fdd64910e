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

/** @param {string} dist */
export async function bundleWorkflows(dist) {
  const { outputFiles = [] } = await build({
    ...browserOptions,
    entryPoints: ['pkg-npm/temporal/workflow/main.ts'],
    format: 'cjs',
    // Temporal knows a workflow by its function's name.
    keepNames: true,
    external: ['@temporalio/workflow'],
    inject: ['pkg-npm/temporal/workflow/globals.ts'],
    define: { BUILD: JSON.stringify(UNSTAMPED) },
    plugins: [twins('workflow'), twins('web'), withoutNode],
    write: false,
  })
  const code = outputFiles[0]?.text ?? ''
  const stamp = createHash('sha256').update(code).digest('hex').slice(0, 12)
  writeFileSync(join(dist, 'workflows.cjs'), code.replaceAll(UNSTAMPED, stamp))
  // A worker reads it here, to poll the queue of its own build.
  writeFileSync(join(dist, 'workflows.build'), stamp)
}
