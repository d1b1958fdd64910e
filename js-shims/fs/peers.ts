// Loads packages that the user installs. Under `npx` our package is not in the user's project, so both places are searched.

import { existsSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'

interface Manifest {
  version: string
  exports?: { '.': { import?: string; default?: string } }
  main: string
}

export interface Copy {
  readonly version: string
  readonly major: number
  load<T>(): Promise<T>
}

function findManifests(name: string, directories: string[]): string[] {
  const places = directories.flatMap((from) => createRequire(join(from, 'index.js')).resolve.paths(name) ?? [])
  return places.map((place) => join(place, name, 'package.json')).filter((file) => existsSync(file))
}

/** The manifests of the copies of a package that we or the project could import, nearest first. */
export function findPackage(name: string, project: string): string[] {
  return findManifests(name, [__dirname, project])
}

/** The copies of a package that could be imported from each of the directories in turn. */
export function findCopies(name: string, directories: string[]): Copy[] {
  return findManifests(name, directories).map((file) => {
    const { version, exports, main }: Manifest = JSON.parse(readFileSync(file, 'utf8'))
    const entry = (): string => join(dirname(file), exports?.['.'].import ?? exports?.['.'].default ?? main)
    return { version, major: Number.parseInt(version, 10), load: () => import(pathToFileURL(entry()).href) }
  })
}

/** Imports the first copy that has one of the major versions. Else the error says that `user` needs `npm i <install>`. */
export async function loadPeer<T>(
  name: string,
  majors: number[],
  project: string,
  user: string,
  install: string,
): Promise<T> {
  const copies = findCopies(name, [__dirname, project])
  const copy = copies.find(({ major }) => majors.includes(major))
  if (copy) return copy.load()
  const other = copies[0] ? `, not ${copies[0].version}` : ''
  throw new Error(`${user} needs version ${majors.join(' or ')} of the package ${name}${other}. Run: npm i ${install}`)
}
