// A run's directory: its journal, its lock and its inbox.

import { readFileSync, unlinkSync } from 'node:fs'
import { join } from 'node:path'
import { ifExists, randomName, replaceFile } from '../fs/files.js'
import { LockedDirectory } from '../process/lock.js'
import { decode, encode } from './codec.js'

export interface Delivery {
  key: string
  payload: unknown
  at: string
}

export class RunDirectory extends LockedDirectory {
  get journal(): string {
    return join(this.path, 'journal.jsonl')
  }

  /** Leaves a delivery for whoever owns the run now or next. It needs no lock. */
  post(key: string, payload: unknown): void {
    const text = encode(`the payload for "${key}"`, { key, payload, at: new Date().toISOString() } satisfies Delivery)
    const order = `${Date.now()}-${String(process.hrtime.bigint()).padStart(20, '0')}`
    this.create(`inbox-${order}-${randomName()}.json`, (path) => replaceFile(path, text))
  }

  /** Hands the deliveries over in order, and removes them only once `keep` has returned. */
  drain(keep: (deliveries: Delivery[]) => void): void {
    const paths = this.#inbox()
    if (paths.length > 0) keep(paths.map(readDelivery))
    for (const path of paths) unlinkSync(path)
  }

  /** The keys of the deliveries that the run has yet to take. */
  posted(): string[] {
    return this.#inbox().flatMap((path) => ifExists(() => readDelivery(path).key) ?? [])
  }

  #inbox(): string[] {
    const names = this.list().filter((name) => name.startsWith('inbox-') && name.endsWith('.json'))
    return names.sort().map((name) => join(this.path, name))
  }
}

function readDelivery(path: string): Delivery {
  return decode(readFileSync(path, 'utf8')) as Delivery
}
