// A browser has no files and no processes, so a run there gets all its answers from mocks.

import type { Platform } from './platform.js'

function needsNode(): never {
  throw new Error('only a mocked run works in a browser')
}

export const platform: Platform = {
  asyncContext: () => ({ runInAsyncScope: (code) => code() }),
  // A timer would be held back for a second or more in a hidden tab.
  nextTurn(task) {
    const { port1, port2 } = new MessageChannel()
    port1.onmessage = () => {
      port1.close()
      task()
    }
    port2.postMessage(null)
  },
  // Only Node counts listeners, and it loads this build in tests and on servers.
  share: (signal) => globalThis.process?.getBuiltinModule?.('events').setMaxListeners(0, signal),
  cwd: () => '.',
  resolveWorkdir: (_, workdir) => workdir,
  readLoop: needsNode,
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
  work: needsNode,
  shell: needsNode,
  perform: needsNode,
  joinLane: needsNode,
  checkOnSuccess: needsNode,
  finishRun: needsNode,
}
