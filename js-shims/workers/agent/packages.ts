// Which copy of the AI SDK runs a model, and the versions of its other packages that go with that copy.

import { type Copy, findCopies, loadPeer } from '../../fs/peers.js'
import type { SdkPackage } from '../../generated/engine.js'
import type { Model, Sdk } from './sdk.js'

const MCP: SdkPackage = { name: '@ai-sdk/mcp', sdk6: 1, sdk7: 2 }

type SdkCopy = Copy & { major: Sdk['major'] }

/** The project's own `ai` if it can run a model of this spec, and else the AI SDK 6 that comes with loop-sdk. */
export function findSdk(project: string, spec = 'v3'): SdkCopy {
  // AI SDK 7 also runs the models of 6, but it is not made for Node 20.
  const majors = { v3: Number.parseInt(process.versions.node, 10) >= 22 ? [6, 7] : [6], v4: [7] }[spec] ?? []
  const copy = findCopies('ai', [project, __dirname]).find(({ major }) => majors.includes(major))
  if (copy) return copy as SdkCopy
  if (spec === 'v3') throw new Error('the package ai, which comes with loop-sdk, is missing. Run: npm i ai@6')
  const advice = spec === 'v4' ? ', or on Node 22 or later run: npm i ai@7' : '.'
  throw new Error(
    `the model follows AI SDK model spec "${spec}", but loop-sdk uses AI SDK 6, which needs "v3", or the project's own AI SDK 7, which adds "v4". Install the version of its provider that is made for AI SDK 6${advice}`,
  )
}

export async function loadSdk(project: string, model: Model): Promise<Sdk> {
  const { major, load } = findSdk(project, model.specificationVersion)
  return { ...(await load<Sdk>()), major }
}

/** Either version will do. If there is none, the error names the one for the project's AI SDK. */
export function loadProvider<T>(peer: SdkPackage, project: string): Promise<T> {
  const install = `${peer.name}@${peer[`sdk${findSdk(project).major}`]}`
  return loadPeer(peer.name, [peer.sdk6, peer.sdk7], project, 'this agent', install)
}

/** Its tools give results in the form that one AI SDK reads, so only that version will do. */
export function loadMcp<T>(project: string, sdk: Sdk): Promise<T> {
  const major = MCP[`sdk${sdk.major}`]
  return loadPeer(MCP.name, [major], project, 'this agent', `${MCP.name}@${major}`)
}
