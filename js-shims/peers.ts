// Loads the optional peers. Under `npx` our package is not in the user's project, so both places are searched.

import { existsSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'

interface Manifest {
  version: string
  peerDependencies: Record<string, string>
  exports?: { '.': { import: string } }
  main: string
}

const readManifest = (file: string): Manifest => JSON.parse(readFileSync(file, 'utf8'))
const major = (version = ''): string | undefined => /\d+/.exec(version)?.[0]

/** The manifests of the copies of a package that we or the project could import, nearest first. */
export function findPackage(name: string, project: string): string[] {
  const places = [__dirname, project].flatMap((from) => createRequire(join(from, 'index.js')).resolve.paths(name) ?? [])
  return places.map((place) => join(place, name, 'package.json')).filter((file) => existsSync(file))
}

/** Imports the first copy of a peer that has the major version in our manifest. */
export async function loadPeer<T>(name: string, project: string, user = 'this agent', all?: string): Promise<T> {
  const wanted = major(readManifest(join(__dirname, '../../package.json')).peerDependencies[name])
  let other = ''
  for (const file of findPackage(name, project)) {
    const { version, exports, main } = readManifest(file)
    if (major(version) === wanted) return import(pathToFileURL(join(dirname(file), exports?.['.'].import ?? main)).href)
    other ||= `, not ${version}`
  }
  throw new Error(
    `${user} needs version ${wanted} of the package ${name}${other}. Run: npm i ${all ?? `${name}@${wanted}`}`,
  )
}
