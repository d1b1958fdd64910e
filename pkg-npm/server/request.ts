// Reading a request's body and its project directory.

import { realpathSync } from 'node:fs'
import { isAbsolute } from 'node:path'
import type { HonoRequest } from 'hono'
import { existingDirectory } from '../../js-shims/fs/private-files.js'
import { errorMessage, isMap } from '../../js-shims/util/values.js'
import { HttpError } from './errors.js'

const DEEPEST = 128

/** No body is an empty object. */
export async function bodyOf(request: HonoRequest): Promise<Record<string, unknown>> {
  const bytes = await request.arrayBuffer()
  let body: unknown
  try {
    body = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes) || '{}')
  } catch (error) {
    throw new HttpError(400, `the body is not JSON: ${errorMessage(error)}`)
  }
  if (!isMap(body)) throw new HttpError(400, 'the body must be a JSON object')
  if (isDeeper(body, DEEPEST)) throw new HttpError(400, `the body is nested past the limit of ${DEEPEST} levels`)
  return body
}

function isDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false
  return levels === 0 || Object.values(value).some((inner) => isDeeper(inner, levels - 1))
}

/** The project that the client names, if it names one. */
export function directoryOf(request: HonoRequest): string | undefined {
  const header = request.header('x-loop-directory')
  if (!header) return undefined
  try {
    const path = decodeURIComponent(header)
    if (!isAbsolute(path)) throw new Error(`${path} is not an absolute path`)
    return realpathSync(existingDirectory('/', path))
  } catch (error) {
    throw new HttpError(400, `directory: ${errorMessage(error).replace('the workdir ', '')}`)
  }
}
