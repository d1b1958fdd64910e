// A page has no files and no processes, so a run there gets all its answers from mocks.

import type { Platform } from '../run/platform.js'
import { deadline, sleep } from '../util/timers.js'

function needsNode(): never {
  throw new Error('only a mocked run works in a browser')
}

export const defaultPlatform: Platform = {
  perform: needsNode,
  sleep: ({ signal }, ms) => sleep(ms, signal),
  deadline: ({ signal }, ms) => deadline(ms, signal),
  cwd: () => '.',
  resolveWorkdir: (_, workdir) => workdir,
  hasDirectory: needsNode,
  scratch: () => ({
    path: undefined,
    used: false,
    onChange: undefined,
    hold: (work) => work(),
    use: needsNode,
    adopt(): void {},
    removeIfEmpty(): void {},
  }),
}
