import { readFileSync, statSync } from 'node:fs'
import { MAX_FILE_BYTES } from '../generated/constants.js'

const REASONS: Record<string, string> = {
  ENOENT: 'no such file (ENOENT)',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text. Save it as UTF-8 (in PowerShell, with -Encoding utf8)',
}

/** The text of a loop file. The error names the file and the cause, and keeps the system's `code`. */
export function readLoopText(path: string): string {
  try {
    const stats = statSync(path)
    if (!stats.isFile()) throw new Error(stats.isDirectory() ? 'it is a directory' : 'it is not a regular file')
    if (stats.size > MAX_FILE_BYTES) throw new Error(`it is larger than the limit of ${MAX_FILE_BYTES >> 20} MiB`)
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path))
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException
    throw Object.assign(new Error(`cannot read ${path}: ${REASONS[code ?? ''] ?? message}`, { cause }), { code })
  }
}
