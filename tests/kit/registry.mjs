// An npm registry on loopback that serves the packages which are installed in the checkout. With it, npm resolves
// dependencies and peers as it does for a user.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { basename, dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'

const checkout = fileURLToPath(new URL('../..', import.meta.url))
const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'))

/** Serves what the lockfiles in `folders` list. A package's `latest` is in the last folder that has it. Resolves to the URL. */
export async function registry(t, folders) {
  const directories = folders
    .flatMap((folder) =>
      Object.keys(readJson(checkout, folder, 'package-lock.json').packages)
        .filter(Boolean)
        .map((path) => join(checkout, folder, path)),
    )
    .filter((directory) => existsSync(join(directory, 'package.json')))
  const packages = new Map()

  const server = createServer(({ url }, response) => {
    const directory = directories[/^\/-\/(\d+)\.tgz$/.exec(url)?.[1]]
    if (directory) {
      const name = basename(directory)
      const args = ['-cf', '-', '-C', dirname(directory), `--exclude=${name}/node_modules`, name]
      return void spawn('tar', args, { stdio: ['ignore', 'pipe', 'inherit'] }).stdout.pipe(response)
    }
    const found = packages.get(decodeURIComponent(url.slice(1)))
    response.writeHead(found ? 200 : 404, { 'content-type': 'application/json' }).end(JSON.stringify(found ?? {}))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close().closeAllConnections())
  const url = `http://127.0.0.1:${server.address().port}`

  for (const [index, directory] of directories.entries()) {
    const manifest = { ...readJson(directory, 'package.json'), dist: { tarball: `${url}/-/${index}.tgz` } }
    const { name, version } = manifest
    const versions = { ...packages.get(name)?.versions, [version]: manifest }
    packages.set(name, { name, versions, 'dist-tags': { latest: version } })
  }
  return url
}
