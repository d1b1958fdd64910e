// A snippet with its secrets taken out, for a link.

import { Secrets } from '../../../js-shims/secrets/secrets.js'
import { check, parseLoopFile } from '../../entries/browser.js'
import { readMap } from './analysis.js'
import type { Snippet } from './share.js'

/** A plain word, so that the YAML around it keeps its meaning. */
export const REMOVED = 'secret-removed'

/** Throws if the vars are not YAML, as their secrets cannot be told then. */
export function maskSnippet({ path, text, mocks, vars, files }: Snippet): Snippet {
  const secrets = new Secrets().learnAll(readMap('Vars', vars))
  for (const [name, source] of [[path, text], ...Object.entries(files ?? {})] as const) {
    for (const { code, range } of check(source, { path: name })) {
      if (code === 'secret') secrets.add(source.slice(range.start.offset, range.end.offset))
    }
    secrets.learnAll(ifReadable(() => parseLoopFile(source)))
  }
  secrets.maskValue(ifReadable(() => readMap('Mocks', mocks)))
  const mask = (source: string): string => secrets.mask(source, REMOVED)
  const others = files && Object.fromEntries(Object.entries(files).map(([name, source]) => [name, mask(source)]))
  return { path, text: mask(text), mocks: mask(mocks), vars: mask(vars), ...(others && { files: others }) }
}

/** A broken loop is often the reason for a link. */
function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch {
    return undefined
  }
}
