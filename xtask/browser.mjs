// Finds the browser that the tests drive. The package must have been built.

import { run } from './shell.mjs'

/** Exits with advice if there is none, except that with `install` it first tries Debian's. */
export async function requireBrowser(/** @type {boolean} */ install) {
  const { findBrowser } = await import(new URL('../pkg-npm/dist/index.js', import.meta.url).href)
  if (!findBrowser() && install) {
    const asRoot = process.getuid?.() === 0 ? [] : ['sudo']
    run('env', [...asRoot, 'apt-get', 'update', '-qq'])
    run('env', [...asRoot, 'env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', 'install', '-qq', '-y', 'chromium'])
  }
  if (findBrowser()) return
  console.error('The tests need Chrome or Chromium. Install one (`apt-get install chromium`), or set LOOP_SDK_BROWSER.')
  process.exit(1)
}
